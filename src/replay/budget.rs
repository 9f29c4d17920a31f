//! Keeps a run within its limits on requests and on cost.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::Options;

/// A limit in [`Options`] that stopped a run.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum LimitReached {
    /// [`Options::max_cost`].
    #[error("stopped at ${spent:.4}, since the next request could pass the limit of ${limit}")]
    Cost {
        /// The US dollars that the run had spent.
        spent: f64,
        /// The most that it may spend.
        limit: f64,
    },
    /// [`Options::max_requests`].
    #[error("stopped at the limit on requests, which is {limit}")]
    Requests {
        /// The most requests that the run may make.
        limit: usize,
    },
}

/// The limits of a run, which all its models and threads share. Money is in US dollars.
pub(super) struct Budget {
    max_requests: usize,
    max_cost: f64,
    account: Mutex<Account>,
    /// Wakes the threads that wait for a request in flight to end.
    settled: Condvar,
}

#[derive(Default)]
struct Account {
    /// The requests so far, retries included.
    requests: usize,
    in_flight: usize,
    spent: f64,
    /// What is set aside for the requests in flight.
    reserved: f64,
    /// The most by which a reply has cost more than was expected. Each later request is allowed that much extra.
    worst_overrun: f64,
}

/// Money that is set aside for one request.
pub(super) struct Reservation {
    expected_cost: f64,
    amount: f64,
}

impl Budget {
    pub fn new(options: &Options) -> Budget {
        Budget {
            max_requests: options.max_requests.unwrap_or(usize::MAX),
            max_cost: options.max_cost.unwrap_or(f64::INFINITY),
            account: Mutex::default(),
            settled: Condvar::new(),
        }
    }

    /// Counts a request, and sets money aside for it. The caller must [`settle`](Budget::settle) when it has ended.
    pub fn reserve(&self, expected_cost: f64) -> Result<Reservation, LimitReached> {
        let mut account = self.account();
        while self.could_overspend(&account, expected_cost) {
            if account.in_flight == 0 {
                return Err(LimitReached::Cost { spent: account.spent, limit: self.max_cost });
            }
            // A request in flight may cost less than is set aside for it, and so leave room for this one.
            account = self.settled.wait(account).unwrap_or_else(PoisonError::into_inner);
        }
        if account.requests >= self.max_requests {
            return Err(LimitReached::Requests { limit: self.max_requests });
        }
        let amount = expected_cost + account.worst_overrun;
        account.requests += 1;
        account.in_flight += 1;
        account.reserved += amount;
        Ok(Reservation { expected_cost, amount })
    }

    /// Counts a retry as one more request, and says whether there is room for it.
    pub fn try_count_retry(&self) -> bool {
        let mut account = self.account();
        account.requests += 1;
        account.requests <= self.max_requests
    }

    /// Puts what a request did cost in place of what was set aside for it.
    pub fn settle(&self, reservation: Reservation, cost: f64) {
        let mut account = self.account();
        account.in_flight -= 1;
        account.reserved -= reservation.amount;
        account.spent += cost;
        account.worst_overrun = account.worst_overrun.max(cost - reservation.expected_cost);
        self.settled.notify_all();
    }

    fn could_overspend(&self, account: &Account, expected_cost: f64) -> bool {
        account.spent + account.reserved + expected_cost + account.worst_overrun > self.max_cost
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
