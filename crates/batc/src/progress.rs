//! Progression: the theory that holds after a history.

use batc_infer::Engine;
use batc_theory::Op;

use crate::{Error, History, Source, Theory, Watch};

impl Theory {
    /// The theory whose initial belief is this one's belief after `history`.
    ///
    /// ```
    /// use batc::{History, Theory};
    ///
    /// let robot = Theory::parse(
    ///     "(define-fluent h (draw UNIFORM 2 12))
    ///      (define-ss-exprs h (away) (* 3/2 h))",
    /// )?;
    /// let later = robot.progress(&History::text("(away)"))?;
    /// assert!(later.sources()[0].text().contains("(UNIFORM h 3 18)"));
    /// # Ok::<(), batc::Error>(())
    /// ```
    pub fn progress(&self, history: &History) -> Result<Self, Error> {
        let text = self.progressed_text(history, &Watch::default())?;
        Self::from_sources(vec![Source::new("<progressed>", text)], [])
    }

    /// The text of [`Self::progress`], as one file.
    pub fn progressed_text(&self, history: &History, watch: &Watch) -> Result<String, Error> {
        let engine = &mut self.session().engine;
        let tape = engine.theory.read_tape(history)?;
        let snapshots = engine.snapshots(&tape, watch)?;
        let roots: Vec<_> = snapshots.iter().flat_map(|it| it.roots()).collect();
        let nodes = engine.theory.arena.children_first(&roots);
        if nodes
            .into_iter()
            .any(|it| engine.theory.arena.op(it) == Op::Settle)
        {
            // A theory cannot name a network of rules, so the work is done again without one.
            return engine.theory.spelling_out_rules(|theory| {
                let mut engine = Engine::new(theory.clone())?;
                let snapshots = engine.snapshots(&tape, watch)?;
                Ok(batc_passes::progress(
                    &mut engine.theory,
                    &tape,
                    &snapshots,
                )?)
            });
        }
        Ok(batc_passes::progress(
            &mut engine.theory,
            &tape,
            &snapshots,
        )?)
    }
}
