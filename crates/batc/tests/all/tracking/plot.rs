use batc::{Answer, Detail, Estimate, Query, Question, Row, TrackPlot, plot_beliefs};

use super::*;

#[test]
fn the_wall_is_a_point_mass_beside_a_flat_density() {
    let query = Query::new().after("(fwd 4)").expect("h");
    let portraits = theory(ROBOT).portray(&query, Detail::Full).unwrap();
    let distribution = &portraits[0].distributions.as_ref().unwrap()[0];
    let [wall] = distribution.point_masses[..] else {
        panic!("{:?}", distribution.point_masses);
    };
    assert_eq!(wall.value, 0.0);
    assert_near(wall.probability, 0.2, 0.005);
    assert_near(distribution.high, 8.0, 0.01);
    distribution
        .curve()
        .for_each(|(_, density)| assert_near(density, 0.1, 0.005));
    assert!(plot_beliefs(&portraits).unwrap().contains("0.20"));
}

#[test]
fn a_long_track_makes_a_small_figure_whose_labels_are_text() {
    let mut plot = TrackPlot::new(&[Question::Expect("<b>&\u{1}".to_owned())]);
    for step in 1..100_000 {
        let estimate = Estimate {
            value: (step as f64).sqrt(),
            sd: Some(1.0),
            ..Estimate::default()
        };
        let answer = &Answer {
            results: vec![estimate],
            ..Answer::default()
        };
        plot.add(Row {
            series: None,
            step,
            answer,
        });
    }
    let figure = plot.to_svg();
    assert!(figure.len() < 60_000 && figure.contains("&lt;b&gt;&amp;?"));
}

#[test]
fn a_fine_grid_of_values_is_a_density() {
    let query = Query::new().after("(fwd 4)").expect("(round (* h 1000))");
    let portraits = theory(ROBOT).portray(&query, Detail::Full).unwrap();
    let distribution = &portraits[0].distributions.as_ref().unwrap()[0];
    assert_eq!(distribution.point_masses.len(), 1);
    (distribution.curve()).for_each(|(_, density)| assert_near(density, 1e-4, 1e-5));
}
