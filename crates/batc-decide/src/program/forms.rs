//! The keywords of programs.

use batc_syntax::Form;
use batc_theory::{Expr, Function, Sort, Update, with_stack};

use super::reader::{Binding, Context, Read, Reader, bindings, expected, headed};
use super::{Node, NodeId, actions};

/// A longer range is picked from by counting through it at run time.
const LONGEST_UNROLLED_RANGE: f64 = 256.0;

type Keyword = fn(&mut Reader<'_>, &Form, &[Form], &Context, NodeId) -> Read;

pub const KEYWORDS: &[(&str, Keyword)] = &[
    ("begin", |r, _, i, c, n| r.sequence(i, c, n)),
    ("if", branch),
    ("cond", cond),
    ("when", |r, f, i, c, n| guarded(r, f, i, c, n, Sense::Holds)),
    ("unless", |r, f, i, c, n| {
        guarded(r, f, i, c, n, Sense::Fails)
    }),
    ("while", |r, f, i, c, n| cycle(r, f, i, c, n, Sense::Holds)),
    ("until", |r, f, i, c, n| cycle(r, f, i, c, n, Sense::Fails)),
    ("repeat", repeat),
    ("let", bind_together),
    ("let*", bind_in_turn),
    ("test", test),
    ("stop", stop),
    ("choose", choose),
    ("pick", pick),
    ("star", star),
    ("any-action", actions::any_action),
];

/// Which outcome of a test lets a body run.
#[derive(Clone, Copy)]
enum Sense {
    Holds,
    Fails,
}

impl Reader<'_> {
    fn condition(&mut self, form: &Form, context: &Context, sense: Sense) -> Read<Expr> {
        let test = self.expression(form, context, Some(Sort::Truth))?;
        Ok(match sense {
            Sense::Holds => test,
            Sense::Fails => self.theory.arena.not(test),
        })
    }

    /// A body that cannot run is not read, since it may name objects of the wrong type.
    fn body_if(&mut self, test: Expr, body: &[Form], context: &Context, next: NodeId) -> Read {
        match test {
            Expr::FALSE => Ok(next),
            _ => self.sequence(body, context, next),
        }
    }

    fn count(&mut self, counter: Expr, function: Function, next: NodeId) -> NodeId {
        let value = self.theory.arena.call(function, &[counter, Expr::ONE]);
        self.set(counter, value, next)
    }

    fn set(&mut self, target: Expr, value: Expr, next: NodeId) -> NodeId {
        self.assign(vec![Update { target, value }], next)
    }
}

fn branch(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    context: &Context,
    next: NodeId,
) -> Read {
    if !(2..=3).contains(&items.len()) {
        return Err(expected(form, "(if TEST PROGRAM [PROGRAM])")
            .hint("group several steps with (begin ...)"));
    }
    let test = reader.condition(&items[0], context, Sense::Holds)?;
    let otherwise = reader.theory.arena.not(test);
    let yes = reader.body_if(test, &items[1..2], context, next)?;
    let no = reader.body_if(otherwise, &items[2..], context, next)?;
    Ok(reader.branch(test, yes, no))
}

fn cond(reader: &mut Reader, _: &Form, arms: &[Form], context: &Context, next: NodeId) -> Read {
    let entry = reader.placeholder();
    let mut gap = entry;
    for arm in arms {
        let split = arm.list().and_then(<[Form]>::split_first);
        let (test, body) = split.ok_or_else(|| expected(arm, "(TEST PROGRAM ...)"))?;
        let test = match test.name() {
            Some(name) if name.eq_ignore_ascii_case("else") => Expr::TRUE,
            _ => reader.condition(test, context, Sense::Holds)?,
        };
        let (yes, no) = (
            reader.body_if(test, body, context, next)?,
            reader.placeholder(),
        );
        let start = reader.branch(test, yes, no);
        reader.link(gap, start);
        gap = no;
    }
    reader.link(gap, next);
    Ok(entry)
}

fn test_and_body<'f>(form: &Form, items: &'f [Form]) -> Read<(&'f Form, &'f [Form])> {
    let split = items.split_first();
    split.ok_or_else(|| expected(form, "a test, and then programs"))
}

fn guarded(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    context: &Context,
    next: NodeId,
    sense: Sense,
) -> Read {
    let (test, body) = test_and_body(form, items)?;
    let test = reader.condition(test, context, sense)?;
    let body = reader.body_if(test, body, context, next)?;
    Ok(reader.branch(test, body, next))
}

fn cycle(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    context: &Context,
    next: NodeId,
    sense: Sense,
) -> Read {
    let (test, body) = test_and_body(form, items)?;
    let test = reader.condition(test, context, sense)?;
    let head = reader.placeholder();
    let body = reader.body_if(test, body, context, head)?;
    let start = reader.branch(test, body, next);
    reader.link(head, start);
    Ok(head)
}

fn repeat(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    context: &Context,
    next: NodeId,
) -> Read {
    let split = items.split_first();
    let (times, body) = split.ok_or_else(|| expected(form, "(repeat COUNT PROGRAM ...)"))?;
    let times = reader.expression(times, context, Some(Sort::Real))?;
    let (left, head) = (reader.local("left", Sort::Real), reader.placeholder());
    let body = reader.sequence(body, context, head)?;
    let round = reader.count(left, Function::Sub, body);
    let goes_on = reader
        .theory
        .arena
        .call(Function::AtMost, &[Expr::ONE, left]);
    let start = reader.branch(goes_on, round, next);
    reader.link(head, start);
    Ok(reader.set(left, times, head))
}

const LET_USAGE: &str = "(let ((NAME VALUE) ...) PROGRAM ...)";

fn bind_together(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    context: &Context,
    next: NodeId,
) -> Read {
    let (list, body) = items
        .split_first()
        .ok_or_else(|| expected(form, LET_USAGE))?;
    if let (Some(name), [list, body @ ..]) = (list.name(), body) {
        return reader.named_let(name, &bindings(list, "(NAME VALUE)")?, body, context, next);
    }
    let (mut inner, mut updates) = (context.clone(), Vec::new());
    for Binding { name, form } in bindings(list, "(NAME VALUE)")? {
        let value = reader.expression(form, context, None)?;
        inner = inner.with(name, reader.capture(name, value, &mut updates));
    }
    let body = reader.sequence(body, &inner, next)?;
    Ok(reader.assign(updates, body))
}

fn bind_in_turn(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    context: &Context,
    next: NodeId,
) -> Read {
    let (list, body) = items
        .split_first()
        .ok_or_else(|| expected(form, LET_USAGE))?;
    let (mut inner, mut updates) = (context.clone(), Vec::new());
    for Binding { name, form } in bindings(list, "(NAME VALUE)")? {
        let value = reader.expression(form, &inner, None)?;
        inner = inner.with(name, reader.capture(name, value, &mut updates));
    }
    let body = reader.sequence(body, &inner, next)?;
    let in_turn = updates.into_iter();
    Ok(in_turn.rfold(body, |next, update| reader.assign(vec![update], next)))
}

fn test(reader: &mut Reader, form: &Form, items: &[Form], context: &Context, next: NodeId) -> Read {
    let [test] = items else {
        return Err(expected(form, "(test TEST)"));
    };
    let test = reader.condition(test, context, Sense::Holds)?;
    Ok(reader.branch(test, next, NodeId::STUCK))
}

fn stop(_: &mut Reader, form: &Form, items: &[Form], _: &Context, _: NodeId) -> Read {
    match items {
        [] => Ok(NodeId::STOPPED),
        _ => Err(expected(form, "(stop)")),
    }
}

fn choose(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    context: &Context,
    next: NodeId,
) -> Read {
    reader.allow_choice(form)?;
    let options = items.iter().map(|it| reader.program(it, context, next));
    let options = options.collect::<Read<_>>()?;
    Ok(reader.choose(options))
}

fn star(reader: &mut Reader, form: &Form, body: &[Form], context: &Context, next: NodeId) -> Read {
    reader.allow_choice(form)?;
    let head = reader.placeholder();
    let again = reader.sequence(body, context, head)?;
    let start = reader.add(Node::Choose(vec![next, again]));
    reader.link(head, start);
    Ok(head)
}

fn pick(reader: &mut Reader, form: &Form, items: &[Form], context: &Context, next: NodeId) -> Read {
    reader.allow_choice(form)?;
    let usage = "(pick ((NAME TYPE) ...) PROGRAM ...)";
    let (list, body) = items.split_first().ok_or_else(|| expected(form, usage))?;
    let variables = bindings(list, "(NAME TYPE)")?;
    Pick { body, next }.over(reader, &variables, context)
}

/// What follows a `pick`'s variables.
struct Pick<'f> {
    body: &'f [Form],
    next: NodeId,
}

impl Pick<'_> {
    fn over(&self, reader: &mut Reader, variables: &[Binding], context: &Context) -> Read {
        let Some((Binding { name, form }, others)) = variables.split_first() else {
            return reader.sequence(self.body, context, self.next);
        };
        let given = |reader: &mut Reader, value| {
            reader.check_size(form, 0)?;
            with_stack(|| self.over(reader, others, &context.with(name, value)))
        };
        let values = match form.name() {
            Some(name) => {
                let range = reader.theory.vocabulary.type_named(name, &form.span)?;
                reader.theory.objects(range)
            }
            None => {
                let range = Range::read(reader, form, context)?;
                match range.values(reader) {
                    Some(values) => values,
                    None => return range.count_through(reader, name, given),
                }
            }
        };
        let options = values.into_iter().map(|value| given(reader, value));
        let options = options.collect::<Read<_>>()?;
        Ok(reader.choose(options))
    }
}

/// The integers from `low` to `high`.
struct Range {
    low: Expr,
    high: Expr,
}

impl Range {
    fn read(reader: &mut Reader, form: &Form, context: &Context) -> Read<Self> {
        let usage = "a type's name, or (range LOW HIGH)";
        let (low, high) = match headed(form, usage)? {
            (name, [low, high]) if name.eq_ignore_ascii_case("range") => (low, high),
            _ => return Err(expected(form, usage)),
        };
        let low = reader.expression(low, context, Some(Sort::Real))?;
        let high = reader.expression(high, context, Some(Sort::Real))?;
        let arena = &mut reader.theory.arena;
        Ok(Self {
            low: arena.call(Function::Ceiling, &[low]),
            high: arena.call(Function::Floor, &[high]),
        })
    }

    fn values(&self, reader: &mut Reader) -> Option<Vec<Expr>> {
        let arena = &mut reader.theory.arena;
        let low = arena.constant(self.low)?;
        let count = arena.constant(self.high)? - low + 1.0;
        let values = (0..count as usize).map(|offset| arena.real(low + offset as f64));
        (count <= LONGEST_UNROLLED_RANGE).then(|| values.collect())
    }

    /// Chooses, at each integer but the last, between taking it and going on to the next.
    fn count_through(
        &self,
        reader: &mut Reader,
        name: &str,
        given: impl FnOnce(&mut Reader, Expr) -> Read,
    ) -> Read {
        let target = reader.local(name, Sort::Real);
        let mut updates = vec![Update {
            target,
            value: self.low,
        }];
        let high = reader.capture("high", self.high, &mut updates);
        let (take, head) = (given(reader, target)?, reader.placeholder());
        let pass = reader.count(target, Function::Add, head);
        let choice = reader.choose(vec![take, pass]);
        let has_more = reader.theory.arena.call(Function::Less, &[target, high]);
        let has_any = reader.theory.arena.call(Function::AtMost, &[target, high]);
        let round = reader.branch(has_more, choice, take);
        reader.link(head, round);
        let start = reader.branch(has_any, head, NodeId::STUCK);
        Ok(reader.assign(updates, start))
    }
}
