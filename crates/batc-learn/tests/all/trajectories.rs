use crate::assert_learns;

#[test]
fn adding_beats_deleting_and_preconditions_are_what_always_held() {
    let text = "(:trajectory
        (:state (at r a) (sunny) (charged r)) (:action (move r a a))
        (:state (at r a) (sunny) (charged r)) (:action (move r a b))
        (:state (at r b) (sunny) (charged r)))
        (:trajectory (:state (at s c) (charged s)) (:action (move s c a)) (:state (at s a) (charged s)))";
    assert_learns(
        text,
        &[
            "(define-type object a b c r s)",
            "(define-poss-exprs (move ?a ?b ?c) (and (at ?a ?b) (charged ?a)))",
            "(define-ss-exprs (at ?x ?y) (move ?x ?b ?y) #t (move ?x ?y ?c) #f)",
        ],
    );
}

#[test]
fn an_effect_may_reach_objects_that_the_action_does_not_name() {
    let mut text = String::new();
    for carried in 0..8 {
        let state = |place: &str| -> String {
            let atoms = |thing: u32| match carried >> thing & 1 {
                1 => format!("(in t{thing}) (at t{thing} {place})"),
                _ => format!("(at t{thing} {})", ["home", "work"][thing as usize % 2]),
            };
            format!("(:state {})", (0..3).map(atoms).collect::<String>())
        };
        let (home, work) = (state("home"), state("work"));
        text += &format!(
            "(:trajectory {home} (:action (go home work)) {work} (:action (go work home)) {home})"
        );
    }
    let wanted = "(go ?y ?b) (if (in ?x) #f (at ?x ?y)) (go ?a ?y) (if (in ?x) #t (at ?x ?y))";
    assert!(!assert_learns(&text, &[wanted]).contains("define-rule"));
}
