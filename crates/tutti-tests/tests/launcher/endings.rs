//! Whom a failure ends, and whom it spares.

use crate::job::{beside, mpiexec, rank_program, run};

#[test]
fn a_child_that_has_disconnected_fails_alone() {
    let program = rank_program();
    for how in ["exit", "abort"] {
        let ended = run(&mut beside(&program, &["-n", "1", "./program", "spawn", how]));
        assert_eq!((ended.status, &*ended.stdout), (Some(3), "the parent goes on\n"), "{}", ended.stderr);
        assert!(ended.stderr.contains("rank 0 of a spawned job"), "{}", ended.stderr);
    }
}

#[test]
fn a_child_that_is_still_connected_ends_its_parent() {
    let program = rank_program();
    let ended = run(&mut beside(&program, &["-n", "1", "./program", "spawn", "copy"]));
    assert_eq!((ended.status, &*ended.stdout), (Some(3), ""), "{}", ended.stderr);
}

#[test]
fn a_rank_can_say_why_another_has_given_up_before_mpi() {
    let folder = tempfile::tempdir().unwrap();
    let script = "[ $PMI_RANK = 1 ] && echo $$ >gone && exit 2
        until [ -s gone ] && ! kill -0 $(cat gone) 2>/dev/null; do sleep 0.01; done; echo usage; exit 2";
    let ended = run(mpiexec(&["-n", "2", "sh", "-c", script]).current_dir(folder.path()));
    assert_eq!((ended.status, &*ended.stdout), (Some(2), "usage\n"));
}
