import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.DoubleStream;
import org.HdrHistogram.Histogram;

/**
 * Prints how many empty tasks a second a JDK executor runs, when each records its wait, service
 * and latency as poolbench does.
 *
 * <p>Usage: Ceiling single|fixed:N|cached|work-stealing:N TASKS
 */
public final class Ceiling {
  private static final int WARMING_BURSTS = 2;
  private static final int TIMED_BURSTS = 3;

  private static final class Timings {
    static final ThreadLocal<Timings> OF_THREAD = ThreadLocal.withInitial(Timings::new);
    static final long LONGEST = TimeUnit.HOURS.toNanos(1);

    final Histogram waiting = new Histogram(LONGEST, 3);
    final Histogram service = new Histogram(LONGEST, 3);
    final Histogram latency = new Histogram(LONGEST, 3);
  }

  private record EmptyTask(long due) implements Runnable {
    @Override
    public void run() {
      long started = System.nanoTime();
      long finished = System.nanoTime();
      Timings timings = Timings.OF_THREAD.get();
      timings.waiting.recordValue(started - due);
      timings.service.recordValue(finished - started);
      timings.latency.recordValue(finished - due);
    }
  }

  public static void main(String[] args) throws InterruptedException {
    double[] rates = new double[WARMING_BURSTS + TIMED_BURSTS];
    for (int i = 0; i < rates.length; i++) {
      rates[i] = burst(open(args[0].split(":")), Integer.parseInt(args[1]));
    }
    double[] timed = DoubleStream.of(rates).skip(WARMING_BURSTS).sorted().toArray();
    System.out.println(timed[TIMED_BURSTS / 2]);
  }

  private static ExecutorService open(String[] pool) {
    return switch (pool[0]) {
      case "single" -> Executors.newSingleThreadExecutor();
      case "fixed" -> Executors.newFixedThreadPool(Integer.parseInt(pool[1]));
      case "cached" -> Executors.newCachedThreadPool();
      case "work-stealing" -> Executors.newWorkStealingPool(Integer.parseInt(pool[1]));
      default -> throw new IllegalArgumentException("no such pool: " + pool[0]);
    };
  }

  private static double burst(ExecutorService executor, int tasks) throws InterruptedException {
    long began = System.nanoTime();
    for (int left = tasks; left > 0; left--) {
      executor.execute(new EmptyTask(began));
    }
    executor.shutdown();
    if (!executor.awaitTermination(10, TimeUnit.MINUTES)) {
      throw new IllegalStateException("the burst did not finish");
    }
    return tasks / ((System.nanoTime() - began) / 1e9);
  }
}
