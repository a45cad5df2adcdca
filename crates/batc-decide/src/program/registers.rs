//! Tidies a draft: drops its jumps and what cannot be reached, and shares a few registers among
//! its locals, so that a run's state stays small.

use std::collections::BTreeSet;

use batc_theory::{Arena, Contents, Expr, ExprMap};

use super::reader::Draft;
use super::{Node, NodeId, Program, Purpose};

type Locals = BTreeSet<Expr>;

pub fn allocate(arena: &mut Arena, mut draft: Draft, purpose: Purpose) -> Program {
    skip_jumps(&mut draft);
    keep_reachable(&mut draft);
    let live = liveness(arena, &draft);
    for node in &mut draft.nodes {
        if let Node::Assign { updates, next } = node {
            updates.retain(|it| live[next.index()].contains(&it.target));
        }
    }
    let mut registers = Vec::new();
    let homes = colour(&live, |number| {
        if number == registers.len() {
            registers.push(arena.fresh_auxiliary());
        }
        registers[number]
    });
    for node in &mut draft.nodes {
        rename(arena, node, &homes);
    }
    let in_registers = |locals: &Locals| locals.iter().map(|it| homes[it]).collect();
    Program {
        nodes: draft.nodes,
        purpose,
        entry: draft.entry,
        registers,
        live: live.iter().map(in_registers).collect(),
    }
}

fn skip_jumps(draft: &mut Draft) {
    let jump = |node: &Node| match node {
        Node::Assign { updates, next } if updates.is_empty() => Some(*next),
        _ => None,
    };
    let mut ends: Vec<Option<NodeId>> = vec![None; draft.nodes.len()];
    for start in 0..draft.nodes.len() {
        let (mut path, mut at) = (Vec::new(), NodeId(start as u32));
        // A node on the path stands for itself at first, which ends a cycle of jumps.
        while ends[at.index()].is_none() {
            ends[at.index()] = Some(at);
            path.push(at);
            at = jump(&draft.nodes[at.index()]).unwrap_or(at);
        }
        let end = ends[at.index()];
        for passed in path {
            ends[passed.index()] = end;
        }
    }
    let links = draft.nodes.iter_mut().flat_map(Node::successors_mut);
    for link in links.chain([&mut draft.entry]) {
        *link = ends[link.index()].unwrap_or(*link);
    }
}

/// The ends keep their numbers.
fn keep_reachable(draft: &mut Draft) {
    let mut kept: indexmap::IndexSet<NodeId> = (0..=NodeId::RETURN.0).map(NodeId).collect();
    let number = |kept: &mut indexmap::IndexSet<NodeId>, id| NodeId(kept.insert_full(id).0 as u32);
    draft.entry = number(&mut kept, draft.entry);
    let mut nodes = Vec::new();
    while let Some(old) = kept.get_index(nodes.len()) {
        let mut node = std::mem::replace(&mut draft.nodes[old.index()], Node::Return);
        for link in node.successors_mut() {
            *link = number(&mut kept, *link);
        }
        nodes.push(node);
    }
    draft.nodes = nodes;
}

fn liveness(arena: &Arena, draft: &Draft) -> Vec<Locals> {
    let mut before = vec![Vec::new(); draft.nodes.len()];
    for (index, node) in draft.nodes.iter().enumerate() {
        for next in node.successors() {
            before[next.index()].push(index);
        }
    }
    let mut live = vec![Locals::new(); draft.nodes.len()];
    let mut pending: BTreeSet<usize> = (0..draft.nodes.len()).collect();
    while let Some(index) = pending.pop_last() {
        let node = &draft.nodes[index];
        let later = node.successors().into_iter();
        let mut locals: Locals = later.flat_map(|it| &live[it.index()]).copied().collect();
        let read = match node {
            Node::Assign { updates, .. } => {
                let needed = updates.iter().filter(|it| locals.remove(&it.target));
                needed.map(|it| it.value).collect()
            }
            _ => node.expressions(),
        };
        let variables = arena.find(&read, Contents::VARIABLE).into_iter();
        locals.extend(variables.filter(|it| draft.locals.contains(it)));
        if locals != live[index] {
            live[index] = locals;
            pending.extend(&before[index]);
        }
    }
    live
}

/// Gives each local the first register that no local live beside it has.
fn colour(live: &[Locals], mut register: impl FnMut(usize) -> Expr) -> ExprMap<Expr> {
    let mut company = std::collections::BTreeMap::<Expr, Vec<&Locals>>::new();
    for locals in live.iter().collect::<BTreeSet<_>>() {
        for &local in locals {
            company.entry(local).or_default().push(locals);
        }
    }
    let mut homes = ExprMap::default();
    for (local, sets) in company {
        let beside = sets.into_iter().flatten();
        let taken: Locals = beside.filter_map(|it| homes.get(it)).copied().collect();
        let free = (0..).map(&mut register).find(|it| !taken.contains(it));
        homes.extend(free.map(|home| (local, home)));
    }
    homes
}

fn rename(arena: &mut Arena, node: &mut Node, homes: &ExprMap<Expr>) {
    let places: Vec<&mut Expr> = match node {
        Node::Act(act) => act.call.arguments.iter_mut().collect(),
        Node::Assign { updates, .. } => {
            let sides = updates.iter_mut().map(|it| [&mut it.target, &mut it.value]);
            sides.flatten().collect()
        }
        Node::Branch { test, .. } => vec![test],
        _ => Vec::new(),
    };
    for place in places {
        if arena.contains(*place, Contents::VARIABLE) {
            *place = arena.substitute_in(*place, homes);
        }
    }
}
