//! The clusters that one instance touches.

use batc_syntax::Diagnostic;
use batc_theory::{Expr, Theory};

use super::clusters::{Cluster, KindId, Kinds};
use super::open::OpenLayout;
use crate::fold::Folder;

#[derive(Clone, Debug, Default)]
pub struct Window {
    /// Those of each cluster in turn. A constant or a plain variable is a cluster by itself.
    pub members: Vec<Expr>,
    /// For each slot, its position among the members.
    pub slots: Vec<u32>,
    /// Each cluster's kind and size.
    clusters: Vec<(KindId, usize)>,
    /// By the handle of a cluster's first member, where it was last put among the members.
    starts: Vec<u32>,
}

impl Window {
    pub fn look_at(
        &mut self,
        theory: &mut Theory,
        folder: &mut Folder,
        kinds: &mut Kinds,
        layout: &OpenLayout,
        touched: impl Iterator<Item = Expr>,
    ) -> Result<(), Diagnostic> {
        self.members.clear();
        self.slots.clear();
        self.clusters.clear();
        self.starts.resize(theory.arena.node_count(), 0);
        for variable in touched {
            let Some(home) = layout.home(variable) else {
                self.slots.push(self.members.len() as u32);
                self.add(kinds.plain(theory, folder, variable)?, &[variable]);
                continue;
            };
            let mut start = self.starts[home.first.index()];
            if self.members.get(start as usize) != Some(&home.first) {
                start = self.members.len() as u32;
                self.starts[home.first.index()] = start;
                let cluster = layout.cluster(home.first);
                self.add(cluster.kind, &cluster.members);
            }
            self.slots.push(start + home.position);
        }
        Ok(())
    }

    fn add(&mut self, kind: KindId, members: &[Expr]) {
        self.clusters.push((kind, members.len()));
        self.members.extend(members);
    }

    pub fn kinds(&self) -> impl Iterator<Item = KindId> {
        self.clusters.iter().map(|it| it.0)
    }

    pub fn clusters(&self) -> impl Iterator<Item = Cluster> {
        let mut rest = self.members.as_slice();
        self.clusters.iter().map(move |&(kind, size)| Cluster {
            kind,
            members: rest.split_off(..size).unwrap_or_default().into(),
        })
    }
}
