//! Solves one equation for one unknown, by undoing each operation around it.

use batc_theory::{Arena, Bounds, Builder, Expr, ExprMap, Function, Op, Term, Undone};

/// `slope * core^power + offset`, where only the core depends on the unknown.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub core: Expr,
    pub power: f64,
    pub slope: Expr,
    pub offset: Expr,
}

/// The unknown in terms of the equation's other side.
#[derive(Clone, Debug)]
pub struct Isolated {
    pub value: Expr,
    /// The size of the derivative of `value` by the other side.
    pub jacobian: Expr,
    /// It holds where none of these is 0.
    pub divisors: Vec<Expr>,
}

/// How each node of an expression depends on one unknown. A draw depends on nothing but itself.
pub struct Dependence {
    unknown: Expr,
    forms: ExprMap<Form>,
}

impl Form {
    fn of_core(core: Expr) -> Self {
        Self {
            core,
            power: 1.0,
            slope: Expr::ONE,
            offset: Expr::ZERO,
        }
    }

    fn is_like(self, other: Self) -> bool {
        self.core == other.core && self.power == other.power
    }
}

/// `a * b`, where a zero is exactly that.
pub fn times(arena: &mut Arena, a: Expr, b: Expr) -> Expr {
    if a == Expr::ZERO || b == Expr::ZERO {
        return Expr::ZERO;
    }
    arena.call(Function::Mul, &[a, b])
}

/// Whether `expr` is never 0, on any branch.
fn is_never_zero(arena: &Arena, expr: Expr) -> bool {
    let is_branch = |it: Expr| arena.op(it) == Op::Call(Function::If);
    let (mut bounds, mut pending) = (Bounds::default(), vec![expr]);
    let mut seen = batc_theory::ExprSet::default();
    while let Some(next) = pending.pop() {
        if is_branch(next) {
            pending.extend(
                arena.operands(next)[1..]
                    .iter()
                    .filter(|&&it| seen.insert(it)),
            );
        } else if arena.op(next) != Op::Call(Function::Exp) && !bounds.of(arena, next).excludes(0.0)
        {
            return false;
        }
    }
    true
}

impl Dependence {
    pub fn of(arena: &mut Arena, expr: Expr, unknown: Expr) -> Self {
        let mut dependence = Self {
            unknown,
            forms: ExprMap::from_iter([(unknown, Form::of_core(unknown))]),
        };
        for node in arena.children_first_where(&[expr], |it| it > unknown && !arena.is_draw(it)) {
            if arena
                .operands(node)
                .iter()
                .any(|&it| dependence.affects(it))
            {
                let form = dependence.combine(arena, node);
                dependence
                    .forms
                    .insert(node, form.unwrap_or(Form::of_core(node)));
            }
        }
        dependence
    }

    fn affects(&self, node: Expr) -> bool {
        self.forms.contains_key(&node)
    }

    /// `node` as a multiple of the unknown and an offset, if it is one.
    pub fn line(&self, node: Expr) -> Option<Form> {
        let line = Form::of_core(self.unknown);
        Some(self.form_like(node, line)).filter(|it| it.is_like(line))
    }

    /// The form of `node`; one that is free of the unknown takes the core of `other`.
    fn form_like(&self, node: Expr, other: Form) -> Form {
        self.forms.get(&node).copied().unwrap_or(Form {
            slope: Expr::ZERO,
            offset: node,
            ..other
        })
    }

    fn combine(&self, arena: &mut Arena, node: Expr) -> Option<Form> {
        use Function::*;
        let Op::Call(function) = arena.op(node) else {
            return None;
        };
        let operands = arena.copy_operands(node);
        let first = *operands.iter().find_map(|it| self.forms.get(it))?;
        let form = |node| self.form_like(node, first);
        let mut zip = |a: Form, b: Form, join: &dyn Fn(&mut Arena, Expr, Expr) -> Expr| {
            a.is_like(b).then(|| Form {
                slope: join(arena, a.slope, b.slope),
                offset: join(arena, a.offset, b.offset),
                ..a
            })
        };
        match (function, &operands[..]) {
            (Add | Sub, &[a, b]) => zip(form(a), form(b), &|it, a, b| it.call(function, &[a, b])),
            (Neg, _) => zip(first, first, &|it, a, _| it.call(Sub, &[Expr::ZERO, a])),
            (If, &[test, a, b]) if !self.affects(test) => {
                zip(form(a), form(b), &|it, a, b| it.select(test, a, b))
            }
            (Mul, &[a, by] | &[by, a]) if !self.affects(by) && self.affects(a) => {
                zip(first, first, &|it, a, _| times(it, by, a))
            }
            (Div, &[_, by]) if !self.affects(by) => zip(first, first, &|it, a, _| match a {
                Expr::ZERO => a,
                _ => it.call(Div, &[a, by]),
            }),
            (Mul, &[a, b]) => product(arena, form(a), form(b)),
            _ => None,
        }
    }

    /// Solves `subject = target`.
    pub fn isolate(&self, arena: &mut Arena, mut subject: Expr, target: Expr) -> Option<Isolated> {
        let mut isolated = Isolated {
            value: target,
            jacobian: Expr::ONE,
            divisors: Vec::new(),
        };
        loop {
            let form = *self.forms.get(&subject)?;
            isolated.undo_line(arena, form)?;
            isolated.undo_power(arena, form.core, form.power)?;
            if form.core == self.unknown {
                return Some(isolated);
            }
            subject = self.undo_call(arena, form.core, &mut isolated)?;
        }
    }

    /// Undoes the function at `node`, and gives its operand that holds the unknown.
    fn undo_call(&self, arena: &mut Arena, node: Expr, isolated: &mut Isolated) -> Option<Expr> {
        let (Op::Call(function), operands) = (arena.op(node), arena.copy_operands(node)) else {
            return None;
        };
        let side = operands.iter().position(|&it| self.affects(it))?;
        let other = operands.get(1 - side.min(1)).copied().unwrap_or(Expr::ZERO);
        match (function, side) {
            _ if self.affects(other) => return None,
            (Function::Expt, 0) => {
                isolated.undo_power(arena, operands[0], arena.constant(other)?)?
            }
            _ => isolated.then(arena, |y| function.undo(side, y, y.with(other)))?,
        }
        if function == Function::Div && !is_never_zero(arena, other) {
            isolated.divisors.push(other);
        }
        Some(operands[side])
    }
}

/// The product of two forms that both depend on the unknown.
fn product(arena: &mut Arena, a: Form, b: Form) -> Option<Form> {
    let are_powers = a.core == b.core && a.offset == Expr::ZERO && b.offset == Expr::ZERO;
    are_powers.then(|| Form {
        power: a.power + b.power,
        slope: times(arena, a.slope, b.slope),
        ..a
    })
}

impl Isolated {
    /// Undoes one more function, if it can be undone.
    fn then(
        &mut self,
        arena: &mut Arena,
        undo: impl for<'b> Fn(Term<'b>) -> Option<Undone<'b>>,
    ) -> Option<()> {
        let builder = Builder::new(arena);
        let undone = undo(builder.term(self.value))?;
        self.value = undone.operand.expr;
        self.jacobian = (builder.term(self.jacobian) * undone.derivative).expr;
        Some(())
    }

    fn undo_line(&mut self, arena: &mut Arena, form: Form) -> Option<()> {
        if arena.constant(form.slope).is_some_and(|it| !it.is_normal()) {
            return None;
        }
        self.divisors
            .extend((!is_never_zero(arena, form.slope)).then_some(form.slope));
        self.then(arena, |y| {
            let (slope, offset) = (y.with(form.slope), y.with(form.offset));
            Some(Undone {
                operand: (y - offset) / slope,
                derivative: 1.0 / slope.abs(),
            })
        })
    }

    fn undo_power(&mut self, arena: &mut Arena, base: Expr, power: f64) -> Option<()> {
        if power == 1.0 {
            return Some(());
        }
        let base = Bounds::default().of(arena, base);
        self.then(arena, |y| Undone::of_power(y, power, base))
    }
}

/// Whether `expr` strictly rises or strictly falls with `unknown`, though it may have no inverse
/// that can be written.
pub fn is_monotone(arena: &Arena, expr: Expr, dependence: &Dependence) -> bool {
    use Function::*;
    let mut bounds = Bounds::default();
    let mut rises = ExprMap::from_iter([(dependence.unknown, true)]);
    for node in arena.children_first_where(&[expr], |it| dependence.affects(it)) {
        let (form, of) = (dependence.forms[&node], |it: &Expr| rises.get(it).copied());
        let is_free = |it: &Expr| !dependence.affects(*it);
        let slope = bounds.of(arena, form.slope);
        let direction = match arena.view(node) {
            _ if form.core != node && form.power % 2.0 == 1.0 && slope.excludes(0.0) => {
                of(&form.core).map(|up| up == (slope.low > 0.0))
            }
            (Op::Call(Add), [a, b]) if !is_free(a) && !is_free(b) => {
                of(a).filter(|&it| Some(it) == of(b))
            }
            (Op::Call(Sub), [a, b]) if !is_free(a) && !is_free(b) => {
                of(a).filter(|&it| Some(!it) == of(b))
            }
            (Op::Call(If), [test, a, b]) if is_free(test) => of(a).filter(|&it| Some(it) == of(b)),
            (Op::Call(function), [a]) => of(a).zip(function.rises()).map(|(a, own)| a == own),
            (Op::Call(Expt), [a, power]) => {
                let is_rising = |it: f64| it > 0.0 && it % 2.0 != 0.0;
                of(a).filter(|_| arena.constant(*power).is_some_and(is_rising))
            }
            _ => None,
        };
        rises.extend(direction.map(|it| (node, it)));
    }
    rises.contains_key(&expr)
}
