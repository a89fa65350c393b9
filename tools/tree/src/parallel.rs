use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

/// With no result for this long, the work in hand is taken to be stuck on something.
const STALL: Duration = Duration::from_millis(750);
const MOST_THREADS: usize = 64;

/// A panic fails its own call alone, so a lock that it held is as good as any.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `work` over `inputs`, `width` at a time, keeping their order.
///
/// The work here waits on other programs, so `width` is not tied to the number of cores, and it
/// grows while nothing finishes: a few that hang do not starve the rest.
pub fn parallel<'a, T: Sync, R: Send>(
    inputs: &'a [T],
    width: usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    if inputs.len() < 2 {
        return inputs.iter().map(work).collect();
    }
    let (next, work) = (&AtomicUsize::new(0), &work);
    let (sender, receiver) = mpsc::channel();
    let mut results = Vec::with_capacity(inputs.len());
    thread::scope(|scope| {
        let mut workers = Vec::new();
        let mut stalled = true;
        while results.len() < inputs.len() {
            let unclaimed = inputs.len().saturating_sub(next.load(Ordering::Relaxed));
            for _ in
                0..if stalled && workers.len() < MOST_THREADS { width.min(unclaimed) } else { 0 }
            {
                let sender = sender.clone();
                workers.push(scope.spawn(move || {
                    let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                    for (index, input) in
                        claims.map_while(|index| Some((index, inputs.get(index)?)))
                    {
                        let _ =
                            sender.send((index, catch_unwind(AssertUnwindSafe(|| work(input)))));
                    }
                }));
            }
            let received = receiver.recv_timeout(STALL);
            stalled = matches!(received, Err(RecvTimeoutError::Timeout));
            results.extend(received);
        }
    });
    results.sort_by_key(|(index, _)| *index);
    results
        .into_iter()
        .map(|(_, result)| result.unwrap_or_else(|panic| resume_unwind(panic)))
        .collect()
}
