//! Builds the automaton. A form is read knowing the node that follows it.

use batc_syntax::{Diagnostic, Form, FormKind};
use batc_theory::{Contents, Expr, ExprSet, Scope, Sort, Theory, Update, with_stack};
use rustc_hash::FxHashMap;

use super::procedures::{Lineage, Procedures};
use super::{Ending, Node, NodeId, Purpose, forms};

const MOST_NODES: usize = 4_000_000;

pub type Read<T = NodeId> = Result<T, Diagnostic>;

/// An automaton in which each local name has a variable of its own.
pub struct Draft {
    pub nodes: Vec<Node>,
    pub entry: NodeId,
    pub locals: ExprSet,
}

/// What a form can see.
#[derive(Clone)]
pub struct Context {
    pub scope: Scope,
    /// The named `let`s around it, outermost first, as positions among the procedures.
    pub loops: Vec<usize>,
    pub lineage: Lineage,
}

pub struct Reader<'t> {
    pub theory: &'t mut Theory,
    pub purpose: Purpose,
    pub procedures: Procedures,
    nodes: Vec<Node>,
    locals: ExprSet,
    assignments: FxHashMap<(Vec<Update>, NodeId), NodeId>,
}

pub fn read(theory: &mut Theory, forms: &[Form], purpose: Purpose) -> Read<Draft> {
    let ends = [Ending::Finished, Ending::Stuck, Ending::Stopped].map(Node::End);
    let mut reader = Reader {
        theory,
        purpose,
        procedures: Procedures::default(),
        nodes: ends.into_iter().chain([Node::Return]).collect(),
        locals: ExprSet::default(),
        assignments: FxHashMap::default(),
    };
    for form in forms {
        reader.theory.note_names(form);
    }
    let context = reader.outermost_context();
    let entry = reader.sequence(forms, &context, NodeId::FINISHED)?;
    reader.read_called_procedures()?;
    Ok(Draft {
        nodes: reader.nodes,
        entry,
        locals: reader.locals,
    })
}

impl Context {
    pub fn with(&self, name: &str, value: Expr) -> Self {
        Self {
            scope: self.scope.with(name, value),
            ..self.clone()
        }
    }
}

impl Reader<'_> {
    pub fn outermost_context(&self) -> Context {
        Context {
            scope: match self.purpose {
                Purpose::Run => Scope::online(),
                _ => Scope::default(),
            },
            loops: Vec::new(),
            lineage: Lineage::default(),
        }
    }

    pub fn program(&mut self, form: &Form, context: &Context, next: NodeId) -> Read {
        self.check_size(form, 0)?;
        let (name, items) = match &form.kind {
            FormKind::Quote(inner) | FormKind::Unquote(inner) => {
                return with_stack(|| self.program(inner, context, next));
            }
            _ => headed(form, "an action or a program, as in (fwd 1)")?,
        };
        if let Some(procedure) = self.procedure_named(name, context) {
            return self.invoke(procedure, form, items, context, next);
        }
        let keyword = forms::KEYWORDS
            .iter()
            .find(|it| it.0.eq_ignore_ascii_case(name));
        match keyword {
            Some((_, read)) if !self.is_action_call(name, items) => {
                with_stack(|| read(self, form, items, context, next))
            }
            _ => self.action(form, context, next),
        }
    }

    /// A user's action hides a keyword, where the call fits it.
    fn is_action_call(&self, name: &str, items: &[Form]) -> bool {
        let action = self.theory.actions.get(name);
        action.is_some_and(|it| {
            let count = it.parameters.len();
            let is_sensed = items.len() + 1 == count && it.likelihood != Expr::ONE;
            items.len() == count || is_sensed
        })
    }

    pub fn sequence(&mut self, forms: &[Form], context: &Context, next: NodeId) -> Read {
        let Some((last, earlier)) = forms.split_last() else {
            return Ok(next);
        };
        let entry = self.placeholder();
        let mut gap = entry;
        for form in earlier {
            let after = self.placeholder();
            let start = self.program(form, context, after)?;
            self.link(gap, start);
            // What follows a test that cannot hold may name objects of the wrong type.
            if start == NodeId::STUCK {
                return Ok(entry);
            }
            gap = after;
        }
        let start = self.program(last, context, next)?;
        self.link(gap, start);
        Ok(entry)
    }

    pub fn expression(&mut self, form: &Form, context: &Context, sort: Option<Sort>) -> Read<Expr> {
        let expr = self.theory.expression(form, &context.scope, sort)?;
        self.ground(expr, form)
    }

    pub fn ground(&mut self, expr: Expr, form: &Form) -> Read<Expr> {
        self.theory
            .ground(expr)
            .map_err(|error| error.or_at(&form.span))
    }

    pub fn local(&mut self, name: &str, sort: Sort) -> Expr {
        let variable = self.theory.variable_of_sort(name, sort);
        self.locals.insert(variable);
        variable
    }

    /// What stands for `value` from now on: itself if it is constant, or else a new local, which
    /// one more of `updates` sets.
    pub fn capture(&mut self, name: &str, value: Expr, updates: &mut Vec<Update>) -> Expr {
        if self.theory.arena.constant(value).is_some() {
            return value;
        }
        let target = self.local(name, self.theory.sort_of(value));
        updates.push(Update { target, value });
        target
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Refuses `form` unless there is room for this many more nodes.
    pub fn check_size(&self, form: &Form, more: usize) -> Read<()> {
        if self.nodes.len().saturating_add(more) > MOST_NODES {
            let message = "the program has more than 4 million parts once its objects are named";
            return Err(Diagnostic::at(&form.span, message).hint("pick among fewer objects"));
        }
        Ok(())
    }

    /// A jump whose end is given later, by [`Self::link`].
    pub fn placeholder(&mut self) -> NodeId {
        self.add(Node::jump(NodeId::STUCK))
    }

    pub fn link(&mut self, placeholder: NodeId, target: NodeId) {
        self.nodes[placeholder.index()] = Node::jump(target);
    }

    pub fn assign(&mut self, updates: Vec<Update>, next: NodeId) -> NodeId {
        if updates.is_empty() {
            return next;
        }
        let key = (updates, next);
        if let Some(&known) = self.assignments.get(&key) {
            return known;
        }
        let updates = key.0.clone();
        let node = self.add(Node::Assign { updates, next });
        self.assignments.insert(key, node);
        node
    }

    /// A test that draws is made once, into a local, so that branches never draw.
    pub fn branch(&mut self, test: Expr, yes: NodeId, no: NodeId) -> NodeId {
        match test {
            Expr::TRUE => yes,
            Expr::FALSE => no,
            _ if self.theory.arena.contains(test, Contents::NOISE) => {
                let mut updates = Vec::new();
                let test = self.capture("test", test, &mut updates);
                let branch = self.add(Node::Branch { test, yes, no });
                self.assign(updates, branch)
            }
            _ => self.add(Node::Branch { test, yes, no }),
        }
    }

    pub fn choose(&mut self, options: Vec<NodeId>) -> NodeId {
        match options[..] {
            [] => NodeId::STUCK,
            [only] => only,
            _ => self.add(Node::Choose(options)),
        }
    }

    /// Refuses a choice in a program that is not being solved.
    pub fn allow_choice(&self, form: &Form) -> Read<()> {
        if self.purpose == Purpose::Solve {
            return Ok(());
        }
        let message = "this leaves the agent a choice, which only `batc solve` makes";
        Err(Diagnostic::at(&form.span, message)
            .hint("`batc solve -o FILE` writes a program without choices"))
    }
}

pub fn expected(form: &Form, usage: &str) -> Diagnostic {
    Diagnostic::at(&form.span, format!("expected {usage}"))
}

/// The name that starts a list, and the rest of it.
pub fn headed<'f>(form: &'f Form, usage: &str) -> Read<(&'f str, &'f [Form])> {
    let split = form.list().and_then(<[Form]>::split_first);
    split
        .and_then(|(head, rest)| Some((head.name()?, rest)))
        .ok_or_else(|| expected(form, usage))
}

/// A name and one form, as in a `let`.
pub struct Binding<'f> {
    pub name: &'f str,
    pub form: &'f Form,
}

pub fn bindings<'f>(list: &'f Form, usage: &str) -> Read<Vec<Binding<'f>>> {
    let binding = |item: &'f Form| match headed(item, usage)? {
        (name, [form]) => Ok(Binding { name, form }),
        _ => Err(expected(item, usage)),
    };
    let items = list.list().ok_or_else(|| expected(list, usage))?;
    items.iter().map(binding).collect()
}
