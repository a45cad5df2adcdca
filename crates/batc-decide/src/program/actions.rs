//! Actions in programs.

use batc_syntax::{Diagnostic, Form, FormKind};
use batc_theory::{ActionId, Call, Contents, Theory};

use super::reader::{Context, Read, Reader, expected, headed};
use super::{Act, Node, NodeId, forms};

impl Reader<'_> {
    pub fn action(&mut self, form: &Form, context: &Context, next: NodeId) -> Read {
        let (name, given) = headed(form, "an action")?;
        let action = self.theory.action_named(name);
        let action = action.map_err(|_| self.unknown(name, form))?;
        let mut items = form.list().unwrap_or_default().to_vec();
        let unwritten = given.len()..self.theory.action(action).parameters.len();
        if unwritten
            .clone()
            .all(|it| self.theory.is_left_to_nature(action, it))
        {
            items.extend(unwritten.map(|_| Form {
                kind: FormKind::Name("_".to_owned()),
                span: form.span.clone(),
            }));
        }
        let whole = Form {
            kind: FormKind::List(items),
            span: form.span.clone(),
        };
        let call = self.theory.read_call(&whole, &context.scope)?;
        self.act(call, form, next)
    }

    /// An argument that draws is drawn first, so that it has one value throughout the action.
    fn act(&mut self, mut call: Call, form: &Form, next: NodeId) -> Read {
        let sorts = call
            .arguments
            .iter()
            .map(|&it| self.theory.sort_of(it))
            .collect();
        let mut updates = Vec::new();
        for argument in &mut call.arguments {
            *argument = self.ground(*argument, form)?;
            if self.theory.arena.contains(*argument, Contents::NOISE) {
                *argument = self.capture("argument", *argument, &mut updates);
            }
        }
        let span = form.span.clone();
        let act = self.add(Node::Act(Act {
            call,
            sorts,
            span,
            next,
        }));
        Ok(self.assign(updates, act))
    }

    fn unknown(&self, name: &str, form: &Form) -> Diagnostic {
        let own = self
            .theory
            .actions
            .keys()
            .chain(self.theory.procedures.keys());
        let keywords = forms::KEYWORDS.iter().map(|it| it.0);
        let head = form.list().and_then(<[Form]>::first).unwrap_or(form);
        Diagnostic::at(&head.span, format!("unknown action or procedure `{name}`")).suggest(
            name,
            own.map(String::as_str)
                .chain(keywords.map(|it| -> &str { it })),
        )
    }
}

pub fn any_action(
    reader: &mut Reader,
    form: &Form,
    items: &[Form],
    _: &Context,
    next: NodeId,
) -> Read {
    reader.allow_choice(form)?;
    if !items.is_empty() {
        return Err(expected(form, "(any-action)"));
    }
    let theory = &*reader.theory;
    let declared: Vec<ActionId> = theory
        .action_ids()
        .filter(|&it| theory.action(it).is_declared)
        .collect();
    if declared.is_empty() {
        return Err(
            Diagnostic::at(&form.span, "the theory declares no actions to choose among")
                .hint("list the agent's actions, as in (define-actions (up) (load box truck))"),
        );
    }
    let mut options = Vec::new();
    for action in declared {
        let count = reader.theory.ground_action_count(action);
        reader.check_size(
            form,
            count.ok_or_else(|| takes_a_number(reader.theory, action, form))?,
        )?;
        for call in reader.theory.ground_actions(action) {
            options.push(reader.act(call, form, next)?);
        }
    }
    Ok(reader.choose(options))
}

fn takes_a_number(theory: &Theory, action: ActionId, form: &Form) -> Diagnostic {
    let name = theory.action_name(action);
    let message = format!("`{name}` takes a number, so `(any-action)` cannot try every use of it");
    let span = theory.action(action).span.as_ref().unwrap_or(&form.span);
    Diagnostic::at(span, message).hint(format!(
        "give a program that picks one, as in (pick ((n (range 1 5))) ({name} n))"
    ))
}
