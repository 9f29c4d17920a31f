//! Holds a run to its most requests and its most money.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::Options;
use crate::provider::{Cause, Fault};

#[derive(Default)]
struct Account {
    requests: usize,
    spent: f64,
    /// What the requests in flight are expected to cost.
    held: f64,
    in_flight: usize,
    /// The most by which a reply has cost more than its estimate.
    worst_miss: f64,
}

pub(super) struct Budget {
    most_requests: usize,
    most_cost: f64,
    account: Mutex<Account>,
    settled: Condvar,
}

/// Money that is set aside for one request.
pub(super) struct Hold {
    estimate: f64,
    amount: f64,
}

impl Budget {
    pub fn new(options: &Options) -> Budget {
        let (most_requests, most_cost) =
            (options.max_requests.unwrap_or(usize::MAX), options.max_cost.unwrap_or(f64::INFINITY));
        Budget { most_requests, most_cost, account: Mutex::default(), settled: Condvar::new() }
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts one more request, if there is room for it.
    pub fn take_request(&self) -> bool {
        let mut account = self.account();
        account.requests += 1;
        account.requests <= self.most_requests
    }

    /// Waits while requests in flight leave it open whether this one can be afforded.
    pub fn hold(&self, estimate: f64) -> Result<Hold, Fault> {
        let is_over = |account: &Account| account.spent + account.held + estimate + account.worst_miss > self.most_cost;
        let waited = self.settled.wait_while(self.account(), |account| is_over(account) && account.in_flight > 0);
        let mut account = waited.unwrap_or_else(PoisonError::into_inner);
        let stop =
            |limit: String| Err(Fault::new(Cause::Limit, format!("{limit}; the same command carries on from here")));
        if is_over(&account) {
            return stop(format!(
                "stopped at ${:.4}, since the next request could pass --max-cost {}",
                account.spent, self.most_cost
            ));
        }
        if account.requests >= self.most_requests {
            return stop(format!("stopped at --max-requests {}", self.most_requests));
        }
        let hold = Hold { estimate, amount: estimate + account.worst_miss };
        (account.requests, account.in_flight, account.held) =
            (account.requests + 1, account.in_flight + 1, account.held + hold.amount);
        Ok(hold)
    }

    pub fn settle(&self, hold: Hold, cost: f64) {
        let mut account = self.account();
        (account.in_flight, account.held, account.spent) =
            (account.in_flight - 1, account.held - hold.amount, account.spent + cost);
        account.worst_miss = account.worst_miss.max(cost - hold.estimate);
        self.settled.notify_all();
    }
}
