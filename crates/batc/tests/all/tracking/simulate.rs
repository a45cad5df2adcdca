use batc::{Error, History, LogFormat, Simulated, Simulation};

use super::*;

fn simulate(text: &str, plan: &str, repeat: u64, format: LogFormat) -> Result<Simulated, Error> {
    theory(text).simulate(&Simulation {
        repeat,
        format,
        ..History::text(plan).into()
    })
}

fn column(table: &str, index: usize) -> Vec<f64> {
    let cells = table
        .lines()
        .skip(1)
        .filter_map(|it| it.split(',').nth(index));
    cells.map(|it| it.parse().unwrap()).collect()
}

fn mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.map(|it| it * it).sum::<f64>() / count
}

#[test]
fn readings_and_states_have_the_theorys_variances() {
    let run = simulate(WALK, "(tick) (see _)", 4000, LogFormat::Csv).unwrap();
    let states: Vec<f64> = column(&run.trace, 2).into_iter().step_by(2).collect();
    let errors = column(&run.plan, 0)
        .into_iter()
        .zip(&states[1..])
        .map(|(z, x)| z - x);
    assert_near(mean_square(errors), 2.0, 0.2);
    assert_near(
        mean_square(states.windows(2).map(|it| it[1] - it[0])),
        0.5,
        0.05,
    );
}

#[test]
fn noise_written_by_hand_is_drawn_from_its_density() {
    let pushed = "(define-fluent x 0) (define-ss-exprs x (push e) e)
        (define-l-exprs (push e) (exp (* -2 (abs e)))) (define-alts (push e) (lambda (z) (push z)))";
    let run = simulate(pushed, "(push)", 1500, LogFormat::Plan).unwrap();
    assert_near(mean_square(column(&run.trace, 2).into_iter()), 0.5, 0.12);
}

#[test]
fn objects_truths_and_preconditions_are_respected() {
    let lamps = "(define-type lamp a b) (define-fluents (lit lamp))
        (define-actions (light lamp)) (define-ss-exprs (lit l) (light l) #t)
        (define-poss-exprs (light l) (not (lit l)))
        (define-l-exprs (look seen) (BINARY seen (if (lit b) 1 0)))";
    let run = simulate(lamps, "(look _)\n(light b) (look _)", 1, LogFormat::Plan).unwrap();
    assert_eq!(run.plan, "(look #f)\n(light b) (look #t)\n");
    assert!(
        run.trace
            .starts_with("episode,action,(lit a),(lit b)\n1,,false,false\n")
    );
    assert!(run.trace.ends_with("1,(look #t),false,true\n"));
    let error = simulate(lamps, "(light a)", 2, LogFormat::Plan).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("action 2, (light a), is impossible"),
        "{error}"
    );
}

#[test]
fn a_flat_fluent_gives_no_reading_until_one_pins_it() {
    let flat = WALK.replace(
        "(define-fluent x (draw GAUSSIAN 0 4))",
        "(define-fluents x)",
    );
    let error = simulate(&flat, "(tick) (see _)", 1, LogFormat::Plan)
        .err()
        .unwrap();
    assert!(error.to_string().contains("`x` is needed"), "{error}");
    let pinned = simulate(&flat, "(see 100) (tick) (see _)", 1, LogFormat::Csv).unwrap();
    assert_near(column(&pinned.plan, 1)[0], 100.0, 10.0);
}
