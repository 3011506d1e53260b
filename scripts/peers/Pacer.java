import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;

/**
 * Prints how late, in milliseconds at p99, a thread is that parks until each of its deadlines
 * while others compute.
 *
 * <p>Usage: Pacer RATE BUSY_THREADS
 */
public final class Pacer {
  private static final int WARMING_SECONDS = 1;
  private static final int TIMED_SECONDS = 2;

  private static volatile boolean finished;

  public static void main(String[] args) {
    int rate = Integer.parseInt(args[0]);
    for (int left = Integer.parseInt(args[1]); left > 0; left--) {
      new Thread(Pacer::keepBusy).start();
    }
    long[] lags = new long[(WARMING_SECONDS + TIMED_SECONDS) * rate];
    long began = System.nanoTime();
    for (int sent = 0; sent < lags.length; sent++) {
      lags[sent] = lagAfterWaitingFor(began + 1_000_000_000L * sent / rate);
    }
    finished = true;
    long[] timed = LongStream.of(lags).skip((long) WARMING_SECONDS * rate).sorted().toArray();
    int rank = (int) Math.ceil(99.0 * timed.length / 100);
    System.out.println(timed[rank - 1] / 1e6);
  }

  private static long lagAfterWaitingFor(long deadline) {
    long lag = System.nanoTime() - deadline;
    while (lag < 0) {
      LockSupport.parkNanos(-lag);
      lag = System.nanoTime() - deadline;
    }
    return lag;
  }

  private static void keepBusy() {
    while (!finished) {
      // No spin hint: a hypervisor may take the core from a thread that gives one.
    }
  }
}
