//! Limits how many facts each query may compare, so that thousands of hits do not take quadratic time.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::Value;
use crate::facts::Place;
use crate::limits::COMPARISONS;
use crate::rule::Query;

/// The cost of testing a condition on one fact. Passing over a fact whose result is cached costs 1.
pub(super) const COMPARISON: usize = 8;

/// A query and a list of facts, by their addresses, and what the query's condition reads of the hit.
pub(super) type Search = (usize, usize, Vec<Option<Value>>);

#[derive(Default)]
pub(super) struct Budget {
    /// By the address of each query.
    spent: RefCell<HashMap<usize, usize, FixedState>>,
    /// The indices of the facts that each search found. The ranks of a job make the same search, so it is done once.
    pub answers: RefCell<HashMap<Search, Rc<[usize]>, FixedState>>,
    /// How many searches were cut short, and the hit of the first.
    pub cuts: Cell<usize>,
    pub first_cut: RefCell<Option<Place>>,
}

impl Budget {
    /// False if the query has less than `cost` left. Its search for `hit` is then noted as cut short.
    pub fn spend(&self, query: &Query, cost: usize, hit: &Place) -> bool {
        let mut spent = self.spent.borrow_mut();
        let spent = spent.entry(std::ptr::from_ref(query).addr()).or_default();
        let is_affordable = *spent + cost <= COMPARISONS * COMPARISON;
        if is_affordable {
            *spent += cost;
        } else {
            self.cuts.update(|cuts| cuts + 1);
            self.first_cut.borrow_mut().get_or_insert_with(|| hit.clone());
        }
        is_affordable
    }
}
