//! First-order MDPs, solved once for any number of objects.

use crate::{Diagnostic, Error, LiftedSolution, Solve, Theory};

impl Theory {
    /// The best value and action in every state of every instance, as a list of cases. `solve`
    /// must have no program and no history.
    ///
    /// ```
    /// use batc::{Solve, Theory};
    ///
    /// let lamps = Theory::parse(
    ///     "(define-type lamp)
    ///      (define-fluents (lit lamp) (sound lamp))
    ///      (define-actions (switch lamp))
    ///      (define-ss-exprs (lit l) (switch l) (or (lit l) (sound l)))
    ///      (define-reward (exists ((l lamp)) (lit l)))",
    /// )?;
    /// let case = &lamps.solve_lifted(&Solve::new().horizon(1))?.cases[1];
    /// assert_eq!(case.condition, "(exists ((l lamp)) (sound l))");
    /// assert_eq!((case.value, case.action.as_deref()), (1.0, Some("(switch l)")));
    /// # Ok::<(), batc::Error>(())
    /// ```
    pub fn solve_lifted(&self, solve: &Solve) -> Result<LiftedSolution, Error> {
        let theory = &mut self.session().engine.theory;
        if solve.program.is_some() || !theory.read_tape(&solve.history)?.is_empty() {
            let problem = "a lifted solution is for any action from any state";
            let hint = "leave out the program and the history, or use plain `solve`";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
        batc_decide::solve_lifted(theory, solve.outlook, &solve.watch)
    }
}
