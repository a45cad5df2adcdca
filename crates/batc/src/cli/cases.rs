//! A lifted solution as a table for a person.

use super::format::{aligned, label};
use crate::LiftedSolution;
use crate::digits::significant;

/// `digits` is how many significant digits the values support.
pub fn for_people(solution: &LiftedSolution, digits: i32) -> String {
    let mut text = String::new();
    if let Some(initial) = &solution.initial {
        let mut rows = vec![("value".to_owned(), significant(initial.value, digits))];
        let action = initial.first_action.as_deref();
        rows.extend(action.map(|it| ("first action".to_owned(), label(it))));
        text = aligned(&rows) + "\n";
    }
    let heading = ["value", "action", "first condition that holds"].map(String::from);
    let cases = solution.cases.iter().map(|case| {
        let action = label(case.action.as_deref().unwrap_or("none"));
        [
            significant(case.value, digits),
            action,
            label(&case.condition),
        ]
    });
    let rows: Vec<[String; 3]> = [heading].into_iter().chain(cases).collect();
    let [value_width, action_width] = [0, 1].map(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0)
    });
    for [value, action, condition] in rows {
        text += &format!("{value:value_width$}  {action:action_width$}  {condition}\n");
    }
    text
}
