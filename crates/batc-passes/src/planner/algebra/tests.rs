use batc_theory::{Cell, ExprMap, Function, Op, Update};

use super::*;

const TRUTHS: u32 = 5;
const LEVELS: [f64; 5] = [-1.5, 0.0, 0.1, 2.0, f64::NAN];

/// Truth-valued columns, a real one, and an argument.
struct Cells {
    arena: Arena,
    truths: Vec<Expr>,
    level: Expr,
    argument: Expr,
}

impl Cells {
    fn new() -> Self {
        let mut arena = Arena::default();
        let mut column = |index| arena.leaf(Op::Cell(Cell::Column(index)));
        Self {
            truths: (0..TRUTHS).map(&mut column).collect(),
            level: column(TRUTHS),
            argument: arena.leaf(Op::Argument(0)),
            arena,
        }
    }

    /// Simplifies the step, and checks its values in every state.
    fn simplified(&mut self, values: &[Expr], fault: Expr) -> Step {
        let target = self.level;
        let before = Step {
            updates: values
                .iter()
                .map(|&value| Update { target, value })
                .collect(),
            fault,
            ..Step::default()
        };
        let truths = self.truths.iter().copied().collect();
        let after = simplify(&mut self.arena, before.clone(), &truths);
        for bits in 0..1 << TRUTHS {
            for level in LEVELS {
                let expected = self.evaluate(&before, bits, level);
                assert_eq!(
                    self.evaluate(&after, bits, level),
                    expected,
                    "{bits:b}, {level}"
                );
            }
        }
        after
    }

    /// As text, in which NaN equals itself.
    fn evaluate(&mut self, step: &Step, bits: u32, level: f64) -> String {
        let mut state = ExprMap::default();
        for (place, &truth) in self.truths.iter().enumerate() {
            state.insert(truth, Expr::truth(bits >> place & 1 == 1));
        }
        state.insert(self.level, self.arena.real(level));
        state.insert(self.argument, self.arena.real(0.7));
        let values = self.arena.substitute(&step.roots(), &state).into_iter();
        let numbers: Vec<f64> = values.map(|it| self.arena.constant(it).unwrap()).collect();
        format!("{numbers:?}")
    }

    fn calls(&self, step: &Step, function: Function) -> usize {
        let nodes = self
            .arena
            .children_first_where(&step.roots(), |it| varies(&self.arena, it));
        let is_call = |&it: &Expr| self.arena.op(it) == Op::Call(function);
        nodes.into_iter().filter(is_call).count()
    }
}

#[test]
fn a_function_of_uniform_branches_is_not_computed_for_each_sample() {
    let mut cells = Cells::new();
    let arena = &mut cells.arena;
    let spread = arena.select(cells.truths[0], cells.argument, Expr::ONE);
    let inverse = arena.call(Function::Div, &[Expr::ONE, spread]);
    let log = arena.call(Function::Log, &[inverse]);
    let step = cells.simplified(&[log], Expr::ZERO);
    assert_eq!(cells.calls(&step, Function::Div), 0);
    assert_eq!(cells.calls(&step, Function::Log), 0);
}

#[test]
fn objects_share_one_check_and_the_first_fault_still_wins() {
    let mut cells = Cells::new();
    let arena = &mut cells.arena;
    let (mut fault, mut roots) = (Expr::ZERO, Vec::new());
    for (&truth, code) in cells.truths.iter().zip([2.0, 1.0, 1.0, 1.0, 3.0]) {
        let square = arena.select(truth, cells.level, Expr::ONE);
        let root = arena.call(Function::Sqrt, &[square]);
        let (fails, code) = (arena.call(Function::IsNan, &[root]), arena.real(code));
        fault = arena.select(fails, code, fault);
        roots.push(root);
    }
    let step = cells.simplified(&roots, fault);
    assert_eq!(cells.calls(&step, Function::Sqrt), 1);
    assert_eq!(cells.calls(&step, Function::IsNan), 1);
}

#[test]
fn counts_and_quantifiers_need_no_test_of_each_column() {
    for negated in 0..1 << TRUTHS {
        let mut cells = Cells::new();
        let arena = &mut cells.arena;
        let literal = |(place, &truth)| match negated >> place & 1 {
            0 => truth,
            _ => arena.not(truth),
        };
        let literals: Vec<Expr> = cells.truths.iter().enumerate().map(literal).collect();
        let each = || literals.iter().copied();
        let values = [arena.sum(each()), arena.any(each()), arena.all(each())];
        let step = cells.simplified(&values, Expr::ZERO);
        for test in [Function::Not, Function::Or, Function::And] {
            assert_eq!(cells.calls(&step, test), 0);
        }
    }
}

#[test]
fn different_joins_are_not_one_count() {
    let mut cells = Cells::new();
    let (arena, truths) = (&mut cells.arena, &cells.truths);
    let (first, rest) = (
        arena.all(truths[..2].to_vec()),
        arena.any(truths[2..].to_vec()),
    );
    let with_level = arena.sum(truths.iter().copied().chain([cells.level]));
    let values = [
        arena.any([first, rest]),
        arena.sum([first, rest]),
        with_level,
    ];
    cells.simplified(&values, Expr::ZERO);
}
