//! Exit statuses, files that are written, and the prompt.

use std::fs;

use crate::docs::{scratch, shell};

fn status_of(arguments: &str) -> String {
    shell(
        &format!("batc {arguments} > /dev/null 2>&1; echo $?"),
        scratch().path(),
    )
    .unwrap()
}

#[test]
fn the_exit_status_says_what_went_wrong() {
    assert_eq!(status_of("query fixtures/robot.bat --expect h"), "0\n");
    assert_eq!(status_of("query fixtures/none.bat --expect h"), "1\n");
    assert_eq!(status_of("query fixtures/robot.bat --expect g"), "1\n");
    assert_eq!(
        status_of("query fixtures/robot.bat --expect h --samples 0"),
        "2\n"
    );
    assert_eq!(
        status_of("query fixtures/robot.bat --expect h --set x"),
        "2\n"
    );
    assert_eq!(
        status_of("query fixtures/pair.bat --after '(read 2 0) (read 3 0)' --expect x"),
        "3\n"
    );
}

#[test]
fn questions_are_answered_in_the_order_given() {
    let line = "batc query fixtures/robot.bat --expect h --bel '(< h 3)' --expect '(* 2 h)' --json";
    let answer: serde_json::Value =
        serde_json::from_str(&shell(line, scratch().path()).unwrap()).unwrap();
    for (index, truth) in [7.0, 0.1, 14.0].into_iter().enumerate() {
        assert!((answer["results"][index]["value"].as_f64().unwrap() - truth).abs() < 1e-8);
    }
}

#[test]
fn a_failure_leaves_the_old_file_and_nothing_else() {
    let folder = scratch();
    shell("mkdir out; echo old > out/answer", folder.path()).unwrap();
    shell(
        "batc track fixtures/robot.bat --after '(sonar 5) (jump)' --expect h -o out/answer",
        folder.path(),
    )
    .unwrap_err();
    assert_eq!(
        fs::read_to_string(folder.path().join("out/answer")).unwrap(),
        "old\n"
    );
    assert_eq!(fs::read_dir(folder.path().join("out")).unwrap().count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let error = shell(
        "batc query fixtures/robot.bat --expect h -o /dev/full",
        scratch().path(),
    )
    .unwrap_err();
    assert!(error.contains("cannot write"), "{error}");
}

#[test]
fn the_prompt_takes_new_definitions_and_survives_mistakes() {
    let input = "(define near 3)\n(eval-bel (< h near)\n ((fwd 4)))\n(oops)\n(define near 1)\n(eval-bel (< h near) ((fwd 4)))\n";
    let printed = shell(
        &format!("printf '{input}' | batc repl fixtures/robot.bat"),
        scratch().path(),
    )
    .unwrap_err();
    assert!(
        printed.contains("unknown form `oops`") && printed.ends_with("0.5\n0.3\n"),
        "{printed}"
    );
}

/// `/dev/stdout` is such a link, when it leads to a pipe.
#[test]
#[cfg(unix)]
fn output_goes_through_a_link_that_leads_to_no_file() {
    let folder = scratch();
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("later.txt", &link).unwrap();
    let line = "batc query fixtures/robot.bat --after '(fwd 4)' --bel '(< h 3)' -o link";
    shell(line, folder.path()).unwrap();
    assert!(link.is_symlink());
    let written = std::fs::read_to_string(folder.path().join("later.txt")).unwrap();
    assert!(written.contains("0.5"), "{written}");
}
