//! Checks forms into a [`Theory`], and later forms into its expressions.

mod actions;
mod belief;
mod builtins;
mod clauses;
mod declarations;
mod expression;
mod overlap;
mod scope;
mod shape;
mod sorts;
mod state;
mod structure;
mod warnings;

use batc_syntax::{Diagnostic, Form};
use rustc_hash::FxHashMap;

pub use scope::Scope;
pub(crate) use sorts::Sorts;

use crate::{Expr, Settings, Sort, Theory};
use overlap::Overlaps;
use sorts::Constraint;

type Checked<T> = Result<T, Diagnostic>;
type Reader = fn(&mut Checker<'_>, &Form, &[Form]) -> Checked<()>;

/// Forms may come in any order, so they are read in stages, each after all that it can refer to.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Types,
    Names,
    Clauses,
}

/// The top-level forms. One that declares and defines is read at two stages.
const FORMS: &[(&str, Stage, Reader)] = &[
    ("define-type", Stage::Types, declarations::define_type),
    ("define-fluents", Stage::Names, declarations::define_fluents),
    ("define-fluent", Stage::Names, declarations::define_fluent),
    ("define", Stage::Names, declarations::define),
    ("define-proc", Stage::Names, declarations::define_proc),
    ("define-actions", Stage::Names, actions::define_actions),
    ("set-samples", Stage::Names, declarations::set_samples),
    ("include", Stage::Names, declarations::include),
    ("eval-bel", Stage::Names, |_, _, _| Ok(())),
    ("regr-bel", Stage::Names, |_, _, _| Ok(())),
    ("define-fluent", Stage::Clauses, state::define_init),
    ("define-init", Stage::Clauses, state::define_init),
    ("define-ini-p-expr", Stage::Clauses, state::define_density),
    ("define-facts", Stage::Clauses, state::define_facts),
    ("define-reward", Stage::Clauses, state::define_reward),
    ("define-rule", Stage::Clauses, state::define_rule),
    ("define-ss-exprs", Stage::Clauses, clauses::define_effects),
    (
        "define-l-exprs",
        Stage::Clauses,
        clauses::define_likelihoods,
    ),
    (
        "define-poss-exprs",
        Stage::Clauses,
        clauses::define_preconditions,
    ),
    ("define-cost-exprs", Stage::Clauses, clauses::define_costs),
    ("define-choice", Stage::Clauses, clauses::define_choice),
    ("define-alts", Stage::Clauses, clauses::define_alternatives),
    ("define-altfs", Stage::Clauses, clauses::define_alternatives),
];

/// The state of one check: of a whole text, or of one later expression.
struct Checker<'a> {
    theory: &'a mut Theory,
    constraints: Vec<Constraint>,
    branch_sources: FxHashMap<Expr, sorts::Sources>,
    overlaps: Overlaps,
    /// The variables for each of whose values a draw is separate.
    binders: Vec<Expr>,
    /// The definitions being inlined, outermost first.
    inlining: indexmap::IndexSet<usize>,
    /// Inlined calls that drew nothing, by definition and arguments.
    inlined: FxHashMap<(usize, crate::Operands), Expr>,
    /// A copy of each definition that has been inlined, to read while the theory grows.
    copies: FxHashMap<usize, std::rc::Rc<crate::Definition>>,
    /// The arena's size when the outermost definition began.
    nodes_before_inlining: usize,
    nodes_at_start: usize,
    draws: usize,
    /// Whether `bel`, `expect` and `conf` may be used.
    may_ask_belief: bool,
}

impl Theory {
    /// Checks the forms of all of a theory's files.
    pub fn check(forms: Vec<Form>, settings: &Settings) -> Checked<Self> {
        let mut theory = Self {
            settings: settings.clone(),
            ..Self::default()
        };
        Checker::new(&mut theory).read_theory(&forms)?;
        theory.forms = forms;
        Ok(theory)
    }

    /// Checks an expression that is not part of the text, such as a query. A truth value
    /// passes for a number.
    pub fn expression(
        &mut self,
        form: &Form,
        scope: &Scope,
        wanted: Option<Sort>,
    ) -> Checked<Expr> {
        self.note_names(form);
        let mut checker = Checker::new(self);
        checker.may_ask_belief = scope.is_online;
        let expr = checker.body(form, scope)?;
        if let Some(sort) = wanted {
            checker.require(expr, sort, form);
        }
        checker.infer_sorts()?;
        Ok(expr)
    }
}

impl<'a> Checker<'a> {
    fn new(theory: &'a mut Theory) -> Self {
        Self {
            nodes_at_start: theory.arena.node_count(),
            theory,
            constraints: Vec::new(),
            branch_sources: FxHashMap::default(),
            overlaps: Overlaps::default(),
            binders: Vec::new(),
            inlining: indexmap::IndexSet::new(),
            inlined: FxHashMap::default(),
            copies: FxHashMap::default(),
            nodes_before_inlining: 0,
            draws: 0,
            may_ask_belief: false,
        }
    }

    fn read_theory(&mut self, forms: &[Form]) -> Checked<()> {
        self.read_stage(forms, Stage::Types)?;
        self.read_stage(forms, Stage::Names)?;
        self.apply_settings()?;
        self.check_definitions_for_any_use()?;
        self.read_stage(forms, Stage::Clauses)?;
        self.finish_actions()?;
        self.infer_sorts()
    }

    fn read_stage(&mut self, forms: &[Form], stage: Stage) -> Checked<()> {
        for form in forms {
            let (head, rest) = shape::headed(form, "a form such as (define-fluents h)")?;
            let mut readers = FORMS
                .iter()
                .filter(|it| it.0.eq_ignore_ascii_case(head))
                .peekable();
            if readers.peek().is_none() {
                let error = Diagnostic::at(&form.span, format!("unknown form `{head}`"));
                return Err(error.suggest(head, FORMS.iter().map(|it| it.0)));
            }
            self.overlaps.begin_form();
            for (_, _, read) in readers.filter(|it| it.1 == stage) {
                read(self, form, rest)?;
            }
        }
        Ok(())
    }
}
