//! Rules whose rounds are too many to unroll, as a [`Network`].

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::choice::Direct;
use super::rules::GroundRule;
use crate::expr::network::{Circuit, Network, Node, Wire, Word};
use crate::{Arena, Builder, Contents, Expr, ExprMap, ExprSet, Op, Sort, Theory};

/// A network, and what its nodes stand for.
#[derive(Debug)]
pub struct Wiring {
    network: Arc<Network>,
    exprs: ExprSet,
}

impl Theory {
    /// `None` unless the rules are plain arithmetic that no check can fail.
    pub(super) fn wire(&self, rules: &[GroundRule], most_rounds: usize) -> Option<Wiring> {
        let arena = &self.arena;
        let targets: ExprSet = rules.iter().map(|it| it.target).collect();
        let roots = rules
            .iter()
            .flat_map(|it| [it.target, it.condition, it.value]);
        let roots: Vec<Expr> = roots.collect();
        if roots.iter().any(|&it| arena.contains(it, Contents::CHECK)) {
            return None;
        }
        // What no rule can change is worked out before, and comes in as an input.
        let mut moving: FxHashSet<Expr> = targets.iter().copied().collect();
        for expr in arena.children_first(&roots) {
            if arena.operands(expr).iter().any(|it| moving.contains(it)) {
                moving.insert(expr);
            }
        }
        let inner =
            arena.children_first_where(&roots, |it| moving.contains(&it) && !targets.contains(&it));
        let read = inner
            .iter()
            .flat_map(|&it| arena.operands(it))
            .chain(&roots);
        let fixed: ExprSet = read.copied().filter(|it| !moving.contains(it)).collect();
        let exprs: ExprSet = targets
            .iter()
            .chain(&fixed)
            .chain(&inner)
            .copied()
            .collect();

        let position = |expr: &Expr| exprs.get_index_of(expr).unwrap_or_default();
        let node = |expr: &Expr| match arena.view(*expr) {
            _ if let Some(value) = arena.constant(*expr) => Some(Node::Constant(value)),
            _ if targets.contains(expr) || fixed.contains(expr) => Some(Node::Input),
            (Op::Call(function), operands) => Some(Node::Call(
                function,
                operands.iter().map(position).collect(),
            )),
            _ => None,
        };
        let wire = |rule: &GroundRule| Wire {
            condition: position(&rule.condition),
            target: position(&rule.target),
            value: position(&rule.value),
            conflict: rule.conflict.code(),
            restless: rule.restless.code(),
        };
        let mut words = self.words(&exprs, 0..targets.len());
        let target_words = words.len();
        words.extend(self.words(&exprs, targets.len()..targets.len() + fixed.len()));
        let network = Network::new(Circuit {
            nodes: exprs.iter().map(node).collect::<Option<_>>()?,
            rules: rules.iter().map(wire).collect(),
            words,
            target_words,
            most_rounds,
        });
        Some(Wiring { network, exprs })
    }

    fn words(&self, exprs: &ExprSet, nodes: std::ops::Range<usize>) -> Vec<Word> {
        let inputs = nodes.filter(|&it| self.arena.constant(exprs[it]).is_none());
        let (truths, others): (Vec<usize>, Vec<usize>) =
            inputs.partition(|&it| self.sort_of(exprs[it]) == Sort::Truth);
        let bits = truths.chunks(Word::BITS).map(|it| Word::Bits(it.to_vec()));
        bits.chain(others.into_iter().map(Word::Number)).collect()
    }
}

impl Wiring {
    /// Lays the rules' effects over the direct ones.
    pub fn apply(&self, arena: &mut Arena, direct: &mut Direct) {
        let circuit = &self.network.circuit;
        let before: Vec<Expr> = circuit
            .words
            .iter()
            .map(|it| self.pack(arena, it))
            .collect();
        let changes: ExprMap<Expr> = direct.values.iter().map(|(&it, &new)| (it, new)).collect();
        let after = arena.substitute(&before, &changes);
        let number = arena.real(self.network.number as f64);
        let result = |arena: &mut Arena, wanted: usize| {
            let head = [arena.real(wanted as f64), number];
            arena.make(Op::Settle, &[&head[..], &before, &after].concat())
        };
        direct.fault = result(arena, circuit.target_words);
        for (wanted, word) in circuit.words[..circuit.target_words].iter().enumerate() {
            let packed = result(arena, wanted);
            match word {
                Word::Number(node) => direct.values.extend([(self.exprs[*node], packed)]),
                Word::Bits(nodes) => {
                    for (bit, &node) in (0..).zip(nodes) {
                        direct
                            .values
                            .insert(self.exprs[node], has_bit(arena, packed, bit));
                    }
                }
            }
        }
    }

    fn pack(&self, arena: &mut Arena, word: &Word) -> Expr {
        match word {
            Word::Number(node) => self.exprs[*node],
            Word::Bits(nodes) => {
                let builder = Builder::new(arena);
                let worth = |(bit, &node): (i32, &usize)| {
                    builder.term(self.exprs[node]).select(2f64.powi(bit), 0.0)
                };
                let worths = (0..).zip(nodes).map(worth);
                worths.fold(builder.real(0.0), |sum, it| sum + it).expr
            }
        }
    }
}

fn has_bit(arena: &mut Arena, word: Expr, bit: i32) -> Expr {
    let builder = Builder::new(arena);
    let shifted = builder.term(word) * 0.5f64.powi(bit + 1);
    (shifted - shifted.unary(crate::Function::Floor))
        .at_least(0.5)
        .expr
}
