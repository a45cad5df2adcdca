//! Rules that run in rounds at run time, behind [`Op::Settle`](crate::Op::Settle).
//!
//! Unrolled, a cycle through n state variables takes some n rounds of n rules. Here a round looks
//! only at what the last one changed.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Function;

/// A circuit of tests and values, and the rules that read it and set its inputs.
#[derive(Debug, Default)]
pub struct Circuit {
    /// Operands come before their users.
    pub nodes: Vec<Node>,
    pub rules: Vec<Wire>,
    /// The inputs. Those that rules set come first.
    pub words: Vec<Word>,
    pub target_words: usize,
    pub most_rounds: usize,
}

#[derive(Debug)]
pub enum Node {
    Input,
    Constant(f64),
    Call(Function, SmallVec<[usize; 3]>),
}

/// A rule, by the positions of its nodes, with the codes of its faults.
#[derive(Clone, Copy, Debug)]
pub struct Wire {
    pub condition: usize,
    pub target: usize,
    pub value: usize,
    pub conflict: f64,
    pub restless: f64,
}

/// The input nodes that one operand holds.
#[derive(Clone, Debug)]
pub enum Word {
    Number(usize),
    /// Truth values as the bits of a whole number, lowest first.
    Bits(Vec<usize>),
}

/// A circuit that expressions can name by number, for as long as it lives. They travel between
/// arenas and into machine code, so the numbers belong to the process.
#[derive(Debug)]
pub struct Network {
    pub number: u64,
    pub circuit: Circuit,
    /// For each node, the nodes that read it.
    users: Vec<Vec<usize>>,
    /// For each node, the rules whose condition it is.
    triggered: Vec<Vec<usize>>,
}

static LIVING: RwLock<BTreeMap<u64, Weak<Network>>> = RwLock::new(BTreeMap::new());

thread_local! {
    /// Recent results. Each word of one is asked for apart, and samples are often alike.
    static RECENT: RefCell<FxHashMap<Vec<u64>, Vec<f64>>> = RefCell::default();
}

/// The value of an [`Op::Settle`](crate::Op::Settle) node. The operands are which result is wanted,
/// a network's number, its inputs before an action, and then after the action's direct effects.
/// The results are the words that rules set, and then a fault's code or 0.
pub fn settle(operands: &[f64]) -> f64 {
    /// In words of memory.
    const MOST_RECENT: usize = 1 << 18;
    let [wanted, number, ref inputs @ ..] = *operands else {
        return f64::NAN;
    };
    // Whole numbers differ only in their high bits, which a quick hash would waste.
    let key = operands[1..].iter().map(|it| it.to_bits().swap_bytes());
    RECENT.with_borrow_mut(|recent| {
        if recent.len() * operands.len() > MOST_RECENT {
            recent.clear();
        }
        let results = recent.entry(key.collect()).or_insert_with(|| {
            let living = LIVING.read().unwrap_or_else(PoisonError::into_inner);
            let network = living.get(&(number as u64)).and_then(Weak::upgrade);
            drop(living);
            network.map_or_else(Vec::new, |it| it.run(inputs))
        });
        results.get(wanted as usize).copied().unwrap_or(f64::NAN)
    })
}

impl Word {
    /// A double holds every whole number of this many bits.
    pub const BITS: usize = 52;

    fn unpack(&self, word: f64, mut set: impl FnMut(usize, f64)) {
        match self {
            Self::Number(node) => set(*node, word),
            Self::Bits(nodes) => {
                for (bit, &node) in nodes.iter().enumerate() {
                    set(node, (word as u64 >> bit & 1) as f64);
                }
            }
        }
    }

    fn pack(&self, values: &[f64]) -> f64 {
        match self {
            Self::Number(node) => values[*node],
            Self::Bits(nodes) => {
                let bits = nodes.iter().rev().map(|&it| f64::from(values[it] != 0.0));
                bits.fold(0.0, |higher, bit| 2.0 * higher + bit)
            }
        }
    }
}

impl Network {
    pub fn new(circuit: Circuit) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let mut users = vec![Vec::new(); circuit.nodes.len()];
        let mut triggered = users.clone();
        for (position, node) in circuit.nodes.iter().enumerate() {
            if let Node::Call(_, operands) = node {
                operands.iter().for_each(|&it| users[it].push(position));
            }
        }
        for (position, rule) in circuit.rules.iter().enumerate() {
            triggered[rule.condition].push(position);
        }
        let network = Arc::new(Self {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            circuit,
            users,
            triggered,
        });
        let mut living = LIVING.write().unwrap_or_else(PoisonError::into_inner);
        living.insert(network.number, Arc::downgrade(&network));
        network
    }

    fn run(&self, inputs: &[f64]) -> Vec<f64> {
        let Circuit { words, .. } = &self.circuit;
        let (before, after) = inputs.split_at(inputs.len() / 2);
        let mut values = vec![0.0; self.circuit.nodes.len()];
        for (word, &number) in words.iter().zip(before) {
            word.unpack(number, |node, value| values[node] = value);
        }
        for node in 0..values.len() {
            values[node] = self.value_of(node, &values);
        }
        let mut changes = BTreeMap::new();
        for (word, &number) in words.iter().zip(after) {
            word.unpack(number, |node, value| {
                changes.extend((value.to_bits() != values[node].to_bits()).then_some((node, value)))
            });
        }
        let fault = self.rounds(changes, &mut values).err().unwrap_or(0.0);
        let targets = words[..self.circuit.target_words].iter();
        targets.map(|it| it.pack(&values)).chain([fault]).collect()
    }

    /// Makes `changes`, and then those of the rules that fire, until none does or there is a fault.
    fn rounds(&self, mut changes: BTreeMap<usize, f64>, values: &mut [f64]) -> Result<(), f64> {
        for round in 0.. {
            let firing = self.propagate(std::mem::take(&mut changes), values);
            match firing.first() {
                None => break,
                Some(rule) if round > self.circuit.most_rounds => return Err(rule.restless),
                Some(_) => {}
            }
            for rule in firing {
                let earlier = changes.insert(rule.target, values[rule.value]);
                if earlier.is_some_and(|it| it != values[rule.value]) {
                    return Err(rule.conflict);
                }
            }
        }
        Ok(())
    }

    /// Sets some inputs, and gives the rules whose conditions come true, in order.
    fn propagate(&self, changes: BTreeMap<usize, f64>, values: &mut [f64]) -> Vec<Wire> {
        let mut stale: BinaryHeap<Reverse<usize>> = changes.keys().copied().map(Reverse).collect();
        let mut firing: Vec<usize> = Vec::new();
        while let Some(Reverse(node)) = stale.pop() {
            let given = changes.get(&node).copied();
            let value = given.unwrap_or_else(|| self.value_of(node, values));
            let old = std::mem::replace(&mut values[node], value);
            if old.to_bits() != value.to_bits() {
                stale.extend(self.users[node].iter().copied().map(Reverse));
                firing.extend(self.triggered[node].iter().filter(|_| old == 0.0));
            }
        }
        firing.sort_unstable();
        let rules = firing.into_iter().map(|it| self.circuit.rules[it]);
        rules.collect()
    }

    fn value_of(&self, node: usize, values: &[f64]) -> f64 {
        match &self.circuit.nodes[node] {
            Node::Input => values[node],
            Node::Constant(value) => *value,
            Node::Call(function, operands) => {
                let operands: SmallVec<[f64; 3]> = operands.iter().map(|&it| values[it]).collect();
                function.apply(&operands)
            }
        }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let mut living = LIVING.write().unwrap_or_else(PoisonError::into_inner);
        living.remove(&self.number);
    }
}
