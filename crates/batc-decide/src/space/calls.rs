//! Recursion without stacks. However deep calls go, they begin in only so many states, and each
//! such *activation* is explored once. The stack's variable then numbers a state's activation.

use indexmap::IndexMap;

use super::{Halt, Kind, Space};
use crate::program::{Node, NodeId};

/// The activations by their first states, with the stack cleared. They count from 1, since 0 is
/// the program itself.
#[derive(Default)]
pub struct Calls {
    activations: IndexMap<Vec<u64>, Activation>,
    resumptions: usize,
}

pub struct Activation {
    pub entry: u32,
    /// The states in which it returns.
    pub exits: Vec<u32>,
    pub callers: Vec<Caller>,
}

pub struct Caller {
    pub state: u32,
    then: NodeId,
    /// Where it goes on after each exit.
    pub resumptions: Vec<u32>,
}

impl Calls {
    pub fn bytes(&self) -> usize {
        self.resumptions * size_of::<crate::chain::Edge>()
    }
}

impl Space {
    /// From now on calls and returns get no rows, and are listed in [`Self::activations`].
    pub fn summarise_calls(&mut self) {
        self.calls = Some(Calls::default());
    }

    pub fn activations(&self) -> impl Iterator<Item = &Activation> {
        self.calls.iter().flat_map(|it| it.activations.values())
    }

    pub fn activation_of(&self, state: u32) -> usize {
        let field = self.variables.layout.fields[self.stack_slot()];
        field.get(self.states.get(state)) as usize
    }

    fn stack_slot(&self) -> usize {
        let slot = self.variables.exprs.get_index_of(&self.machine.stack);
        slot.unwrap_or_default()
    }

    /// Notes calls or returns, and meets the states in which callers can now go on.
    pub(super) fn summarise(
        &mut self,
        mut calls: Calls,
        place: NodeId,
        states: &[u32],
    ) -> Result<(), Halt> {
        for &state in states {
            let index = match *self.machine.program.node(place) {
                Node::Call { entry, then } => {
                    let index = self.activate(&mut calls, state, entry);
                    calls.activations[index].callers.push(Caller {
                        state,
                        then,
                        resumptions: Vec::new(),
                    });
                    index
                }
                _ => {
                    let index = self.activation_of(state) - 1;
                    calls.activations[index].exits.push(state);
                    index
                }
            };
            let Activation { exits, callers, .. } = &mut calls.activations[index];
            // Only the newest caller can be behind, unless there is a new exit.
            for caller in callers
                .iter_mut()
                .rev()
                .take_while(|it| it.resumptions.len() < exits.len())
            {
                for &exit in &exits[caller.resumptions.len()..] {
                    let resumption = self.resume(caller, exit);
                    caller.resumptions.push(resumption);
                    calls.resumptions += 1;
                }
            }
            self.check_room(calls.bytes())?;
        }
        self.calls = Some(calls);
        Ok(())
    }

    /// The position of the activation that a call from `state` begins.
    fn activate(&mut self, calls: &mut Calls, state: u32, entry: NodeId) -> usize {
        let (program, mut values) = (&self.machine.program, self.values(state));
        let dead = program
            .registers
            .iter()
            .filter(|it| !program.live_at(entry).contains(it));
        for slot in dead
            .chain([&self.machine.stack])
            .filter_map(|it| self.variables.exprs.get_index_of(it))
        {
            values[slot] = 0.0;
        }
        let found = calls
            .activations
            .entry(self.variables.layout.pack(entry.0, &values));
        let index = found.index();
        found.or_insert_with(|| {
            values[self.stack_slot()] = index as f64 + 1.0;
            Activation {
                entry: self.meet(&self.variables.layout.pack(entry.0, &values), Kind::Passes),
                exits: Vec::new(),
                callers: Vec::new(),
            }
        });
        index
    }

    /// The world of `exit`, with the caller's registers.
    fn resume(&mut self, caller: &Caller, exit: u32) -> u32 {
        let (before, mut values) = (self.values(caller.state), self.values(exit));
        let saved = self
            .machine
            .program
            .live_at(caller.then)
            .iter()
            .chain([&self.machine.stack]);
        for slot in saved.filter_map(|it| self.variables.exprs.get_index_of(it)) {
            values[slot] = before[slot];
        }
        self.meet(
            &self.variables.layout.pack(caller.then.0, &values),
            Kind::Passes,
        )
    }
}
