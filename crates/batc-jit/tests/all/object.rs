//! Object files, linked into a C program.

use batc_jit::{JitError, NativeFunction, write_object};
use batc_theory::{Arena, Cell, Function, Op};

fn native(arena: &mut Arena, name: String, function: Function) -> NativeFunction {
    let operands = [0, 1, 2].map(|index| arena.leaf(Op::Cell(Cell::Scalar(index))));
    NativeFunction {
        name,
        value: arena.call(function, &operands[..function.arity()]),
    }
}

#[test]
#[cfg(unix)]
fn an_object_links_with_the_maths_library_alone() {
    use std::process::Command;

    let mut arena = Arena::default();
    let mut functions = Function::ALL.to_vec();
    // The special functions come last, and C lacks most of them.
    functions.retain(|&it| it <= Function::LogGamma || it == Function::NormalCdf);
    let natives: Vec<_> = functions
        .iter()
        .map(|&it| native(&mut arena, format!("f{it:?}"), it))
        .collect();
    let call = |NativeFunction { name, .. }: &NativeFunction| {
        format!(r#"double {name}(const double *); printf("%.17g\n", {name}(x));"#)
    };
    let calls: String = natives.iter().map(call).collect();
    let source =
        format!("#include <stdio.h>\nint main(void) {{ double x[] = {{0.7, -2.5, 3}}; {calls} }}");

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), source).unwrap();
    std::fs::write(
        folder.path().join("f.o"),
        write_object(&arena, &natives).unwrap(),
    )
    .unwrap();
    let build = Command::new("cc")
        .args(["main.c", "f.o", "-lm"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        build.status.success(),
        "{}",
        String::from_utf8_lossy(&build.stderr)
    );
    let output = Command::new(folder.path().join("a.out")).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();

    assert_eq!(printed.lines().count(), functions.len());
    for (function, line) in functions.into_iter().zip(printed.lines()) {
        let expected = function.apply(&[0.7, -2.5, 3.0][..function.arity()]);
        crate::support::assert_close(line.parse().unwrap(), expected, 1e-15);
    }
}

#[test]
fn a_function_that_c_lacks_is_refused() {
    let mut arena = Arena::default();
    let function = native(&mut arena, "f".into(), Function::NormalQuantile);
    assert!(matches!(
        write_object(&arena, &[function]),
        Err(JitError::NotInC(_))
    ));
}
