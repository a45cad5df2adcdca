//! A layout that changes in place, a few clusters at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use batc_theory::{Expr, ExprMap};

use super::super::LayoutId;
use super::super::cells::RESERVED;
use super::clusters::{Cluster, Manner};
use crate::fold::Report;

#[derive(Clone, Debug)]
pub struct OpenLayout {
    /// The layout that it is, unless it has changed since.
    pub id: Option<LayoutId>,
    pub version: u64,
    pub manner: Manner,
    pub report: Report,
    pub columns: OpenColumns,
    /// Each by its first member.
    clusters: ExprMap<Cluster>,
    /// By handle.
    homes: Vec<Option<Home>>,
}

/// Where a variable is among the clusters.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    pub first: Expr,
    pub position: u32,
}

#[derive(Clone, Debug)]
pub struct OpenColumns {
    pub numbers: ExprMap<u32>,
    /// Those below `end` that hold nothing.
    free: BTreeSet<u32>,
    end: u32,
    /// All that are in use, and a few more, so that it need not be listed anew at each change.
    listed: Arc<[u32]>,
    /// How many have been given up since then.
    idle: usize,
    has_changed: bool,
}

impl OpenLayout {
    pub fn new(id: LayoutId, manner: Manner, report: Report, columns: ExprMap<u32>) -> Self {
        Self {
            id: Some(id),
            version: 0,
            manner,
            report,
            columns: OpenColumns::new(columns),
            clusters: ExprMap::default(),
            homes: Vec::new(),
        }
    }

    /// `None` for a variable of which it says nothing.
    #[inline]
    pub fn home(&self, variable: Expr) -> Option<Home> {
        *self.homes.get(variable.index())?
    }

    pub fn cluster(&self, first: Expr) -> &Cluster {
        &self.clusters[&first]
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.clusters.values()
    }

    pub fn add(&mut self, cluster: Cluster) {
        let first = cluster.members[0];
        for (position, member) in (0..).zip(&cluster.members) {
            let count = self.homes.len().max(member.index() + 1);
            self.homes.resize(count, None);
            self.homes[member.index()] = Some(Home { first, position });
        }
        self.clusters.insert(first, cluster);
    }

    /// Removes the cluster of `variable`, if it has one.
    pub fn remove(&mut self, variable: Expr) {
        let home = self.home(variable);
        let cluster = home.and_then(|it| self.clusters.remove(&it.first));
        for member in cluster.iter().flat_map(|it| &it.members) {
            self.homes[member.index()] = None;
        }
    }
}

impl OpenColumns {
    fn new(numbers: ExprMap<u32>) -> Self {
        let taken: BTreeSet<u32> = numbers.values().copied().collect();
        let end = taken.last().map_or(RESERVED, |last| last + 1);
        Self {
            free: (RESERVED..end).filter(|it| !taken.contains(it)).collect(),
            listed: taken.into_iter().collect(),
            numbers,
            end,
            idle: 0,
            has_changed: false,
        }
    }

    /// The lowest column that holds nothing.
    pub fn take(&mut self) -> u32 {
        let column = self.free.pop_first().unwrap_or(self.end);
        self.end = self.end.max(column + 1);
        self.has_changed = true;
        if self.listed.binary_search(&column).is_err() {
            self.list();
        }
        column
    }

    pub fn give_up(&mut self, column: u32) {
        self.free.insert(column);
        self.idle += 1;
        self.has_changed = true;
        if self.idle > self.slack() {
            self.list();
        }
    }

    /// Forgets the way by which it came to these columns. False if that changes nothing.
    pub fn renew(&mut self) -> bool {
        let has_changed = self.has_changed;
        if has_changed {
            *self = Self::new(std::mem::take(&mut self.numbers));
        }
        has_changed
    }

    pub fn listed(&self) -> Arc<[u32]> {
        Arc::clone(&self.listed)
    }

    fn slack(&self) -> usize {
        self.end as usize / 16
    }

    fn list(&mut self) {
        let next_taken = self.free.iter().copied().chain(self.end..);
        let first_unlisted = { next_taken }.nth(self.slack()).unwrap_or(self.end);
        let is_listed = |it: &u32| *it < first_unlisted || !self.free.contains(it);
        let columns = RESERVED..self.end.max(first_unlisted);
        self.listed = columns.filter(is_listed).collect();
        self.idle = 0;
    }
}
