//! A solver's decisions as a program without choices.
//!
//! What a run remembers beside the world (its node, its registers and its stack) is its *mode*.
//! Each mode becomes a procedure that looks at the world, acts, and calls the next mode's.

mod text;
mod tree;

use batc_theory::{Expr, Op, Theory, evaluate};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Outlook;
use crate::program::{Act, Ending, Node, NodeId};
use crate::solve::{Decisions, NO_ROW, Origins};
use crate::space::{Kind, NO_ACT, Space};
use tree::Examples;

/// The most values of fluents that are looked at, over all the states that a policy reaches.
const MOST_VALUES: usize = 100_000_000;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Mode {
    node: NodeId,
    /// The bits of the stack and of the live registers.
    memory: Vec<u64>,
}

/// What a policy does in a state.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Deed {
    Act { call: String, next_mode: usize },
    End(Ending),
}

/// A state, and the mode in which a run is there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Situation {
    mode: u32,
    state: u32,
}

pub struct Reader<'a> {
    theory: &'a mut Theory,
    space: &'a Space,
    origins: &'a Origins,
    decisions: &'a Decisions,
    rows: Vec<u32>,
    modes: IndexSet<Mode, FxBuildHasher>,
    deeds: IndexSet<Deed, FxBuildHasher>,
    /// The deeds of the actions whose arguments and next modes never vary.
    fixed_deeds: FxHashMap<NodeId, usize>,
}

/// Where the rows from a state first act or end.
struct Decision {
    state: u32,
    row: u32,
}

impl<'a> Reader<'a> {
    pub fn new(
        theory: &'a mut Theory,
        space: &'a Space,
        origins: &'a Origins,
        decisions: &'a Decisions,
    ) -> Self {
        Self {
            theory,
            space,
            origins,
            decisions,
            rows: decisions.rows.clone(),
            modes: IndexSet::default(),
            deeds: IndexSet::default(),
            fixed_deeds: FxHashMap::default(),
        }
    }

    pub fn first_action(&mut self) -> Option<String> {
        let mut calls = self.space.graph.start.iter().map(|edge| {
            let Decision { state, row } = self.decision(edge.target)?;
            let act = self.act_of(row)?;
            Some(self.spell(act, &self.space.values(state)))
        });
        let first = calls.next()??;
        calls.all(|it| it.as_ref() == Some(&first)).then_some(first)
    }

    /// The policy's text, or why it has none.
    pub fn write(mut self, outlook: Outlook) -> Result<String, String> {
        let variables = self.space.machine.variables.iter().copied().enumerate();
        let fluents: Vec<(usize, Expr)> = variables
            .filter(|it| matches!(self.theory.arena.op(it.1), Op::Fluent(_)))
            .collect();
        let slots: Vec<usize> = fluents.iter().map(|it| it.0).collect();
        let examples = self.follow(&slots, outlook.horizon)?;
        let fluents: Vec<Expr> = fluents.iter().map(|it| it.1).collect();
        let deeds: Vec<Deed> = self.deeds.into_iter().collect();
        Ok(text::write(
            self.theory,
            &fluents,
            &examples,
            &deeds,
            outlook,
            self.decisions.value,
        ))
    }

    /// For each mode, what is done in each state that the policy reaches. The features are the
    /// values in `slots` and, under a horizon, the actions left.
    fn follow(&mut self, slots: &[usize], horizon: Option<u64>) -> Result<Vec<Examples>, String> {
        let (graph, entry) = (&self.space.graph, self.space.machine.program.entry);
        let mode = self.mode(entry, &vec![0.0; self.space.machine.variables.len()]) as u32;
        let mut layer: Vec<Situation> = graph
            .start
            .iter()
            .map(|it| Situation {
                mode,
                state: it.target,
            })
            .collect();
        let (mut examples, mut seen, mut room) = (Vec::new(), FxHashSet::default(), MOST_VALUES);
        let changes = self
            .decisions
            .changes
            .as_ref()
            .ok_or("it changes too often with the time left")?;
        let mut changes = changes.iter().rev().peekable();
        let mut left = horizon;
        while !layer.is_empty() && left != Some(0) {
            while let Some(change) = changes.next_if(|it| Some(it.left) > left) {
                self.rows[change.state as usize] = change.row;
            }
            let mut next_layer = Vec::new();
            while let Some(situation) = layer.pop() {
                if !seen.insert(situation) {
                    continue;
                }
                if let Some(deed) = self.advance(situation, &mut layer, &mut next_layer)? {
                    let values = self.space.values(situation.state);
                    let features = slots
                        .iter()
                        .map(|&it| values[it])
                        .chain(left.map(|it| it as f64));
                    examples.resize_with(self.modes.len(), Examples::default);
                    examples[situation.mode as usize].add(features, deed as u32);
                    room = room
                        .checked_sub(slots.len() + 4)
                        .ok_or("it reaches too many states")?;
                }
            }
            if let Some(left) = &mut left {
                *left -= 1;
                seen.clear();
            }
            layer = next_layer;
        }
        Ok(examples)
    }

    /// Queues the successors of a situation, and gives its deed unless it is within an action.
    fn advance(
        &mut self,
        at: Situation,
        now: &mut Vec<Situation>,
        later: &mut Vec<Situation>,
    ) -> Result<Option<usize>, String> {
        let (mut row, mut mode, mut deed) = (self.rows[at.state as usize], at.mode, None);
        if self.space.place(at.state).is_some() {
            let decision = self.decision(at.state).ok_or("the program itself draws")?;
            let number = self.deed(&decision);
            if let Deed::Act { next_mode, .. } = self.deeds[number] {
                mode = next_mode as u32;
            }
            (row, deed) = (decision.row, Some(number));
        }
        let graph = &self.space.graph;
        let queue = if graph.row(row).kind == Kind::Acts {
            later
        } else {
            now
        };
        queue.extend(graph.targets(row).map(|state| Situation { mode, state }));
        Ok(deed)
    }

    /// `None` at the horizon, or if chance comes first.
    fn decision(&self, mut state: u32) -> Option<Decision> {
        let graph = &self.space.graph;
        loop {
            let row = Some(self.rows[state as usize]).filter(|&it| it != NO_ROW)?;
            if graph.row(row).act != NO_ACT || graph.row(row).kind != Kind::Passes {
                let state = *self.origins.get(&row).unwrap_or(&state);
                return Some(Decision { state, row });
            }
            let &[only] = graph.edges_of(row) else {
                return None;
            };
            state = only.target;
        }
    }

    fn act_of(&self, row: u32) -> Option<&'a Act> {
        let space = self.space;
        match space.machine.program.node(space.graph.row(row).act) {
            Node::Act(act) => Some(act),
            _ => None,
        }
    }

    fn deed(&mut self, decision: &Decision) -> usize {
        let (machine, row) = (&self.space.machine, self.space.graph.row(decision.row));
        let act = match (self.act_of(decision.row), row.kind) {
            (Some(act), _) => act,
            (None, Kind::Ends(ending)) => return self.deeds.insert_full(Deed::End(ending)).0,
            (None, _) => return self.deeds.insert_full(Deed::End(Ending::Stuck)).0,
        };
        if let Some(&known) = self.fixed_deeds.get(&row.act) {
            return known;
        }
        let values = self.space.values(decision.state);
        let (call, next_mode) = (self.spell(act, &values), self.mode(act.next, &values));
        let number = self.deeds.insert_full(Deed::Act { call, next_mode }).0;
        let reads_state = |&it: &Expr| self.theory.arena.contains(it, batc_theory::Contents::STATE);
        let remembers = machine.variables.contains(&machine.stack)
            || !machine.program.live_at(act.next).is_empty();
        if !remembers && !act.call.arguments.iter().any(reads_state) {
            self.fixed_deeds.insert(row.act, number);
        }
        number
    }

    fn mode(&mut self, node: NodeId, values: &[f64]) -> usize {
        let machine = &self.space.machine;
        let remembered = [&machine.stack]
            .into_iter()
            .chain(machine.program.live_at(node));
        let slots = remembered.filter_map(|it| machine.variables.get_index_of(it));
        let memory = slots.map(|it| values[it].to_bits().swap_bytes()).collect();
        self.modes.insert_full(Mode { node, memory }).0
    }

    fn spell(&mut self, act: &Act, values: &[f64]) -> String {
        let variables = &self.space.machine.variables;
        let arguments = batc_theory::expand_densities(&mut self.theory.arena, &act.call.arguments);
        let arguments = evaluate(&self.theory.arena, &arguments, |it| {
            variables.get_index_of(&it).map_or(0.0, |it| values[it])
        });
        let call = act.with_values(self.theory, &arguments);
        crate::program::spell_order(self.theory, &call)
    }
}
