//! A `count` compared with a small number, said with quantifiers.

use batc_theory::{Expr, ExprMap, Function, Op, Quantifier, Sort, Theory};

/// Beyond this, the distinct objects are too many to reason about one by one.
const LARGEST_THRESHOLD: f64 = 5.0;

/// `test` without its `count`, if it compares one over a single variable with a small number.
pub fn without_count(theory: &mut Theory, test: Expr) -> Option<Expr> {
    let arena = &theory.arena;
    let (Op::Call(Function::Less | Function::AtMost | Function::Equal), &[left, right]) =
        arena.view(test)
    else {
        return None;
    };
    let ways = [(left, right), (right, left)].into_iter();
    let mut ways = ways.filter_map(|(count, other)| Some((count, arena.constant(other)?)));
    let (count, threshold) = ways.find(|&(_, threshold)| threshold <= LARGEST_THRESHOLD)?;
    let (Op::Over(Quantifier::Sum), &[variable, body]) = arena.view(count) else {
        return None;
    };
    if theory.sort_of(body) != Sort::Truth {
        return None;
    }
    let verdict_for = |theory: &mut Theory, number: usize| {
        let known = ExprMap::from_iter([(count, theory.arena.real(number as f64))]);
        theory.arena.substitute_in(test, &known)
    };
    let mut result = verdict_for(theory, 0);
    for number in 1..=threshold as usize + 1 {
        let verdict = verdict_for(theory, number);
        if verdict != verdict_for(theory, number - 1) {
            let is_reached = at_least(theory, number, variable, body)?;
            result = theory.arena.select(is_reached, verdict, result);
        }
    }
    Some(result)
}

/// That `body` holds for `number` distinct values of `variable`.
fn at_least(theory: &mut Theory, number: usize, variable: Expr, body: Expr) -> Option<Expr> {
    let Op::Variable(id) = theory.arena.op(variable) else {
        return None;
    };
    let declared = theory.vocabulary.variable(id).clone();
    let (mut objects, mut tests) = (Vec::new(), Vec::new());
    for _ in 0..number {
        let fresh = theory
            .vocabulary
            .add_variable(&declared.name, declared.range);
        let arena = &mut theory.arena;
        let object = arena.leaf(Op::Variable(fresh));
        tests.push(arena.substitute_in(body, &ExprMap::from_iter([(variable, object)])));
        for &earlier in &objects {
            let is_same = arena.call(Function::Equal, &[earlier, object]);
            tests.push(arena.not(is_same));
        }
        objects.push(object);
    }
    let all = theory.arena.all(tests);
    let exists = |body, &it| theory.arena.make(Op::Over(Quantifier::Exists), &[it, body]);
    Some(objects.iter().fold(all, exists))
}
