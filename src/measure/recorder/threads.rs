//! Follows the candidate's threads and its queue.

use super::Recorder;
use crate::measure::Interval;
use crate::workload::Nanos;

impl Recorder {
    /// One of the candidate's workers has started.
    pub fn thread_started(&mut self, now: Nanos) {
        self.run.threads.started += 1;
        self.set_threads(now, self.threads.value + 1);
    }

    pub fn thread_exited(&mut self, now: Nanos) {
        self.set_threads(now, self.threads.value.saturating_sub(1));
    }

    pub fn thread_refused(&mut self) {
        self.run.threads.refused += 1;
    }

    /// The run ends now. What is left of its tasks is still to be recorded.
    pub fn stop(&mut self, now: Nanos) {
        self.set_threads(now, self.threads.value);
        self.stopped = true;
    }

    fn set_threads(&mut self, now: Nanos, count: u64) {
        if self.stopped {
            return;
        }
        let (origin, before, since) = (self.window.start, self.threads.value, self.threads.since);
        let now = now.max(since);
        if now > self.window.end {
            self.threads_end.get_or_insert(before);
        }
        if now >= origin {
            let raise = |span: &mut Interval, to| span.threads = span.threads.max(to as u32);
            self.run.timeline.over(since - origin, now - origin, |span, _| raise(span, before));
            raise(self.run.timeline.at(now - origin), count);
        }
        self.threads.set(now, count);
    }

    /// The candidate's queue was at most this long since the last call.
    /// Returns when the current interval ends, which is the time to call again.
    pub fn queue_was(&mut self, now: Nanos, peak: usize) -> Nanos {
        let (origin, peak) = (self.window.start, peak as u64);
        if now < origin {
            return origin;
        }
        let since = std::mem::replace(&mut self.queue_seen_at, now);
        if now > since || origin == Nanos::ZERO {
            self.run.queue_peak = self.run.queue_peak.max(peak);
            self.run.timeline.over(since - origin, now - origin - Nanos(1), |span, _| {
                span.queued = span.queued.max(peak);
            });
        }
        origin + self.run.timeline.end_of(now - origin)
    }
}
