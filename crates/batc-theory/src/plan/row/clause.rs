//! One action or test of a row, checked once for each combination of the kinds of its cells.

use batc_syntax::{Cell, Diagnostic, Form, FormKind, find_column};
use indexmap::IndexSet;

use super::Cells;
use super::meaning::{Bindings, Meaning};
use crate::plan::cache::Cache;
use crate::plan::recipe::variable_sort;
use crate::{Contents, Expr, Op, Scope, Sort, Theory, with_stack};

pub(super) struct Clause<T> {
    /// As written, but with a name for each `(given COLUMN)`.
    form: Form,
    /// The names that may be columns; once the table is known, those that are.
    uses: Vec<Use>,
    /// The names whose values cannot matter, such as that of a hidden argument.
    idle: Scope,
    /// The meaning when every cell is a number.
    of_numbers: Option<T>,
    of_others: Cache<T>,
}

/// A name in a clause that stands for a cell, or for whether there is one.
struct Use {
    name: Name,
    /// What stands for it while the cell is unknown or missing.
    variable: Expr,
    /// Whether the theory has no meaning for the name.
    is_needed: bool,
    /// Whether it must be a truth value, so that 1 and 0 stand for those.
    is_truth: bool,
    column: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Name {
    column: String,
    is_given: bool,
}

impl Name {
    /// The name in the clause's form. The reader refuses this mark, so no user's name has it.
    fn in_form(&self) -> String {
        match self.is_given {
            true => format!("{}{}", char::REPLACEMENT_CHARACTER, self.column),
            false => self.column.clone(),
        }
    }
}

/// Room for one clause's cells, kept so that a row needs no allocation.
#[derive(Default)]
pub(super) struct Scratch {
    numbers: Vec<f64>,
    /// A description of the cells that are not numbers, and of where they stand among those.
    others: Vec<u8>,
}

impl Scratch {
    #[inline]
    fn describe(&mut self, cell: &Cell) {
        const NEVER_IN_TEXT: u8 = 0xFF;
        self.others
            .extend((self.numbers.len() as u32).to_le_bytes());
        match cell {
            Cell::Truth(truth) => self.others.push(u8::from(*truth)),
            Cell::Word(word) => {
                self.others.push(b'\'');
                self.others.extend(word.as_bytes());
                self.others.push(NEVER_IN_TEXT);
            }
            Cell::Missing | Cell::Number(_) => self.others.push(b'_'),
        }
    }
}

impl<T: Meaning> Clause<T> {
    /// Checks `form` with a variable for every name in it. The result shows which of them matter,
    /// and what sorts they have.
    pub fn new(theory: &mut Theory, form: &Form) -> Result<Self, Diagnostic> {
        let (mut form, mut names) = (form.clone(), IndexSet::new());
        gather_names(theory, &mut form, &mut names)?;
        let mut uses: Vec<Use> = names
            .into_iter()
            .map(|name| Use::new(theory, name))
            .collect();
        let scope = unknown_cells(Scope::default(), &uses);
        let exprs = keeping_symbols(theory, |theory| T::expressions(theory, &form, &scope))?;
        let used = theory.arena.find(&exprs, Contents::VARIABLE);
        let idle: Vec<Use> = uses
            .extract_if(.., |it| !used.contains(&it.variable))
            .collect();
        let idle = unknown_cells(Scope::default(), &idle);
        Ok(Self {
            form,
            uses,
            idle,
            of_numbers: None,
            of_others: Cache::default(),
        })
    }

    pub fn names(&self, needed: bool) -> impl Iterator<Item = &str> {
        let uses = self.uses.iter().filter(move |it| it.is_needed == needed);
        uses.map(|it| it.name.column.as_str())
    }

    /// Keeps the names that are among `columns`, and leaves the others to the theory.
    pub fn bind(&mut self, theory: &mut Theory, columns: &[String]) -> Result<(), Diagnostic> {
        for found in std::mem::take(&mut self.uses) {
            if let Some(column) = find_column(columns, &found.name.column)? {
                self.uses.push(Use { column, ..found });
            }
        }
        let scope = unknown_cells(self.idle.clone(), &self.uses);
        keeping_symbols(theory, |theory| T::expressions(theory, &self.form, &scope))?;
        for found in &mut self.uses {
            found.is_truth = variable_sort(theory, found.variable) == Some(Sort::Truth);
        }
        Ok(())
    }

    pub fn has_met_numbers(&self) -> bool {
        self.of_numbers.is_some()
    }

    /// Its meaning when every cell is a number, and the columns that its inputs then come from.
    pub fn of_numbers(&self) -> Option<(&T, Vec<usize>)> {
        let columns = self.uses.iter().map(|it| it.column);
        Some((self.of_numbers.as_ref()?, columns.collect()))
    }

    /// Gives `finish` the clause's meaning for `row` and the row's numbers. It answers `None` for NaN.
    #[inline]
    pub fn apply<R>(
        &mut self,
        theory: &mut Theory,
        row: &impl Cells,
        scratch: &mut Scratch,
        finish: impl FnOnce(&T, &[f64]) -> Option<R>,
    ) -> Result<R, Diagnostic> {
        self.read_cells(row, scratch)?;
        let known = match scratch.others.as_slice() {
            [] => self.of_numbers.as_ref(),
            others => self.of_others.get(others),
        };
        let meaning = match known {
            Some(known) => known,
            None => {
                let meaning = self.meaning(theory, row)?;
                match scratch.others.as_slice() {
                    [] => self.of_numbers.insert(meaning),
                    others => self.of_others.insert(others, meaning),
                }
            }
        };
        finish(meaning, &scratch.numbers)
            .ok_or_else(|| self.with_origin(row.fault(None, T::NOT_FINITE.to_owned())))
    }

    #[inline]
    fn read_cells(&self, row: &impl Cells, scratch: &mut Scratch) -> Result<(), Diagnostic> {
        scratch.others.clear();
        scratch.numbers.clear();
        for found in &self.uses {
            match found.cell(row)? {
                Cell::Number(number) => scratch.numbers.push(number),
                other => scratch.describe(&other),
            }
        }
        Ok(())
    }

    #[cold]
    fn meaning(&self, theory: &mut Theory, row: &dyn Cells) -> Result<T, Diagnostic> {
        keeping_symbols(theory, |theory| {
            let bindings = self.bindings(theory, row)?;
            T::new(theory, &self.form, &bindings).map_err(|fault| self.blame(row, &fault))
        })
    }

    fn bindings(&self, theory: &mut Theory, row: &dyn Cells) -> Result<Bindings, Diagnostic> {
        let symbols = theory.vocabulary.symbols.len();
        let (mut scope, mut missing, mut numbers) = (self.idle.clone(), Vec::new(), 0);
        for found in &self.uses {
            let value = match found.cell(row)? {
                Cell::Number(_) => {
                    numbers += 1;
                    theory.arena.leaf(Op::Argument(numbers - 1))
                }
                Cell::Missing => {
                    missing.push(found.variable);
                    found.variable
                }
                Cell::Truth(truth) => Expr::truth(truth),
                Cell::Word(word) => {
                    let symbol = theory.vocabulary.add_symbol(word.trim_start_matches('\''));
                    theory.arena.symbol(symbol)
                }
            };
            scope = scope.with(&found.name.in_form(), value);
        }
        Ok(Bindings {
            scope,
            missing,
            symbols,
        })
    }

    /// Moves a mistake from the clause, which was sound in itself, to the cell that caused it.
    fn blame(&self, row: &dyn Cells, fault: &Diagnostic) -> Diagnostic {
        let text = fault.span().map(|span| span.text().trim_matches('|'));
        let named = self
            .uses
            .iter()
            .find(|it| !it.name.is_given && Some(&*it.name.column) == text);
        let word = || {
            self.uses
                .iter()
                .find(|it| matches!(it.cell(row), Ok(Cell::Word(_))))
        };
        let blamed = match named.or_else(word) {
            Some(found) => found.fault(row, fault.message()),
            None => row.fault(None, fault.message().to_owned()),
        };
        self.with_origin(fault.hints().iter().fold(blamed, Diagnostic::hint))
    }

    fn with_origin(&self, fault: Diagnostic) -> Diagnostic {
        fault.hint(format!("`--row` reads it in {}", self.form.span.text()))
    }
}

impl Use {
    fn new(theory: &mut Theory, name: Name) -> Self {
        let (vocabulary, column) = (&theory.vocabulary, name.column.as_str());
        let is_known = vocabulary.fluents.contains_key(column)
            || vocabulary.symbol(column).is_some()
            || theory.definitions.contains_key(column)
            || column.eq_ignore_ascii_case("pi");
        let variable = Op::Variable(theory.vocabulary.add_variable(column, None));
        Self {
            is_needed: name.is_given || !is_known,
            name,
            variable: theory.arena.leaf(variable),
            is_truth: false,
            column: 0,
        }
    }

    #[inline(always)]
    fn cell<'r>(&self, row: &'r (impl Cells + ?Sized)) -> Result<Cell<'r>, Diagnostic> {
        match row.cell(self.column)? {
            cell if self.name.is_given => Ok(Cell::Truth(!matches!(cell, Cell::Missing))),
            Cell::Number(bit @ (0.0 | 1.0)) if self.is_truth => Ok(Cell::Truth(bit == 1.0)),
            Cell::Number(_) if self.is_truth => {
                Err(self.fault(row, "expected a truth value, or 1 or 0"))
            }
            cell => Ok(cell),
        }
    }

    #[cold]
    fn fault(&self, row: &(impl Cells + ?Sized), problem: &str) -> Diagnostic {
        let (text, name) = (row.text(self.column).unwrap_or_default(), &self.name.column);
        row.fault(
            Some(self.column),
            format!("`{name}` cannot be `{text}`: {problem}"),
        )
    }
}

fn unknown_cells(scope: Scope, uses: &[Use]) -> Scope {
    uses.iter().fold(scope, |scope, it| {
        scope.with(&it.name.in_form(), it.variable)
    })
}

/// Runs `check`, and then forgets the symbols that it added: a word in a table is not the theory's.
fn keeping_symbols<R>(theory: &mut Theory, check: impl FnOnce(&mut Theory) -> R) -> R {
    let symbols = theory.vocabulary.symbols.len();
    let result = check(theory);
    theory.vocabulary.symbols.truncate(symbols);
    result
}

/// Gathers the names that could be values, and puts a name in place of each `(given COLUMN)`.
fn gather_names(
    theory: &Theory,
    form: &mut Form,
    names: &mut IndexSet<Name>,
) -> Result<(), Diagnostic> {
    let name = match &mut form.kind {
        FormKind::Name(name) if name != "_" => Name {
            column: name.clone(),
            is_given: false,
        },
        FormKind::List(items) if is_given(theory, items) => {
            match (items[1..].len(), items.last().and_then(Form::name)) {
                (1, Some(column)) => Name {
                    column: column.to_owned(),
                    is_given: true,
                },
                _ => return Err(Diagnostic::at(&form.span, "expected (given COLUMN)")),
            }
        }
        FormKind::List(items) => {
            // The head of a `cond`'s arm is a value, and any other head turns out to be idle.
            return items
                .iter_mut()
                .try_for_each(|item| with_stack(|| gather_names(theory, item, names)));
        }
        FormKind::Quote(inner) | FormKind::Unquote(inner) => {
            return with_stack(|| gather_names(theory, inner, names));
        }
        _ => return Ok(()),
    };
    form.kind = FormKind::Name(name.in_form());
    names.insert(name);
    Ok(())
}

fn is_given(theory: &Theory, items: &[Form]) -> bool {
    items.first().and_then(Form::name).is_some_and(|head| {
        head.eq_ignore_ascii_case("given")
            && !theory.definitions.contains_key(head)
            && !theory.vocabulary.fluents.contains_key(head)
    })
}
