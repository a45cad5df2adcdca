//! Procedures and named `let`s. A body is read once for each continuation, and for each choice of
//! the objects and truth values that it is given.

use std::collections::VecDeque;
use std::rc::Rc;

use batc_syntax::{Diagnostic, Form};
use batc_theory::{Expr, Op, Sort, Update};
use rustc_hash::FxHashMap;

use super::reader::{Binding, Context, Read, Reader};
use super::{Node, NodeId};

/// In a larger automaton, a call that is not in tail position uses the stack.
const MOST_NODES_FOR_INLINING: usize = 20_000;
/// Deeper inlining gains nothing, and would make each context long.
const DEEPEST_INLINING: usize = 16;
/// Past this many readings of one body, objects are passed in registers too.
const MOST_INSTANCES: usize = 4096;

#[derive(Default)]
pub struct Procedures {
    all: Vec<Procedure>,
    by_name: FxHashMap<String, usize>,
    instances: FxHashMap<Signature, Instance>,
    unread: VecDeque<Unread>,
}

struct Procedure {
    name: String,
    parameters: Vec<String>,
    body: Rc<[Form]>,
    surroundings: Context,
    instances: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    procedure: usize,
    arguments: Vec<Argument>,
    next: NodeId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Argument {
    Fixed(Expr),
    Varying(Sort),
}

#[derive(Clone)]
struct Instance {
    entry: NodeId,
    /// A local, or the fixed argument itself.
    parameters: Vec<Expr>,
}

struct Unread {
    procedure: usize,
    entry: NodeId,
    context: Context,
    next: NodeId,
}

/// The bodies that a form has been inlined into, with the node that follows each.
#[derive(Clone, Default)]
pub struct Lineage(Vec<Inlined>);

#[derive(Clone, Copy)]
struct Inlined {
    procedure: usize,
    next: NodeId,
}

impl Lineage {
    fn may_inline(&self, procedure: usize) -> bool {
        let recurses = self.0.iter().any(|it| it.procedure == procedure);
        !recurses && self.0.len() < DEEPEST_INLINING
    }

    fn is_tail(&self, next: NodeId) -> bool {
        self.0.iter().any(|it| it.next == next)
    }

    fn then(&self, procedure: usize, next: NodeId) -> Self {
        let mut bodies = self.0.clone();
        let is_known = bodies
            .iter()
            .any(|it| it.procedure == procedure && it.next == next);
        if !is_known {
            if bodies.len() == DEEPEST_INLINING {
                bodies.pop();
            }
            bodies.push(Inlined { procedure, next });
        }
        Self(bodies)
    }
}

impl Reader<'_> {
    pub fn procedure_named(&mut self, name: &str, context: &Context) -> Option<usize> {
        let procedures = &self.procedures;
        let mut loops = context.loops.iter().rev();
        let known = loops.find(|&&it| procedures.all[it].name == name);
        if let Some(&index) = known.or(procedures.by_name.get(name)) {
            return Some(index);
        }
        let definition = self.theory.procedures.get(name)?;
        let index = self.procedures.all.len();
        self.procedures.all.push(Procedure {
            name: name.to_owned(),
            parameters: definition.parameters.clone(),
            body: definition.body.as_slice().into(),
            surroundings: self.outermost_context(),
            instances: 0,
        });
        self.procedures.by_name.insert(name.to_owned(), index);
        Some(index)
    }

    pub fn named_let(
        &mut self,
        name: &str,
        bindings: &[Binding],
        body: &[Form],
        context: &Context,
        next: NodeId,
    ) -> Read {
        let index = self.procedures.all.len();
        let mut surroundings = context.clone();
        surroundings.loops.push(index);
        self.procedures.all.push(Procedure {
            name: name.to_owned(),
            parameters: bindings.iter().map(|it| it.name.to_owned()).collect(),
            body: body.into(),
            surroundings,
            instances: 0,
        });
        let values = bindings
            .iter()
            .map(|it| self.expression(it.form, context, None));
        let values = values.collect::<Read<Vec<_>>>()?;
        Ok(self.enter(index, &values, context, next))
    }

    pub fn invoke(
        &mut self,
        procedure: usize,
        form: &Form,
        items: &[Form],
        context: &Context,
        next: NodeId,
    ) -> Read {
        let Procedure {
            name, parameters, ..
        } = &self.procedures.all[procedure];
        if parameters.len() != items.len() {
            let problem = if items.len() < parameters.len() {
                "few"
            } else {
                "many"
            };
            let words: Vec<&str> = [name]
                .into_iter()
                .chain(parameters)
                .map(String::as_str)
                .collect();
            let message = format!("`{name}` has too {problem} arguments");
            return Err(
                Diagnostic::at(&form.span, message).hint(format!("write ({})", words.join(" ")))
            );
        }
        let values = items.iter().map(|it| self.expression(it, context, None));
        let values = values.collect::<Read<Vec<_>>>()?;
        Ok(self.enter(procedure, &values, context, next))
    }

    fn enter(
        &mut self,
        procedure: usize,
        values: &[Expr],
        context: &Context,
        next: NodeId,
    ) -> NodeId {
        let lineage = &context.lineage;
        let has_room = self.node_count() < MOST_NODES_FOR_INLINING;
        let is_inline = next == NodeId::FINISHED
            || lineage.is_tail(next)
            || has_room && lineage.may_inline(procedure);
        let signature = Signature {
            procedure,
            arguments: values
                .iter()
                .map(|&it| self.argument(procedure, it))
                .collect(),
            next: if is_inline { next } else { NodeId::RETURN },
        };
        let Instance { entry, parameters } = self.instance(signature, lineage);
        let updates = parameters.into_iter().zip(values);
        let updates = updates.filter(|(target, value)| target != *value);
        let updates = updates.map(|(target, &value)| Update { target, value });
        let entry = self.assign(updates.collect(), entry);
        match is_inline {
            true => entry,
            false => self.add(Node::Call { entry, then: next }),
        }
    }

    fn argument(&self, procedure: usize, value: Expr) -> Argument {
        let has_room = self.procedures.all[procedure].instances < MOST_INSTANCES;
        match self.theory.arena.op(value) {
            Op::Symbol(_) | Op::Truth(_) if has_room => Argument::Fixed(value),
            _ => Argument::Varying(self.theory.sort_of(value)),
        }
    }

    fn instance(&mut self, signature: Signature, lineage: &Lineage) -> Instance {
        if let Some(known) = self.procedures.instances.get(&signature) {
            return known.clone();
        }
        let Signature {
            procedure, next, ..
        } = signature;
        let definition = &mut self.procedures.all[procedure];
        definition.instances += 1;
        let (names, mut context) = (
            definition.parameters.clone(),
            definition.surroundings.clone(),
        );
        context.lineage = lineage.then(procedure, next);
        let mut parameters = Vec::new();
        for (name, argument) in names.iter().zip(&signature.arguments) {
            let value = match *argument {
                Argument::Fixed(value) => value,
                Argument::Varying(sort) => self.local(name, sort),
            };
            context.scope = context.scope.with(name, value);
            parameters.push(value);
        }
        let entry = self.placeholder();
        self.procedures.unread.push_back(Unread {
            procedure,
            entry,
            context,
            next,
        });
        let instance = Instance { entry, parameters };
        self.procedures
            .instances
            .insert(signature, instance.clone());
        instance
    }

    /// Reads bodies from a queue, so that a chain of calls does not deepen the reader's own stack.
    pub fn read_called_procedures(&mut self) -> Read<()> {
        while let Some(unread) = self.procedures.unread.pop_front() {
            let body = Rc::clone(&self.procedures.all[unread.procedure].body);
            let start = self.sequence(&body, &unread.context, unread.next)?;
            self.link(unread.entry, start);
        }
        Ok(())
    }
}
