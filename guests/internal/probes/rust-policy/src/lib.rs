//! A policy that gives all that it was told as its reason, and takes every action, for the test of the SDK's codec.

use ganglion::policy::{Decision, Event, FEATURE_HANDOVER};
use ganglion::{Result, Setup};

ganglion::policy!("probe", "1", configure, FEATURE_HANDOVER);

fn configure(setup: &Setup) -> Result<impl Fn(&Event) -> Decision> {
    let told = format!("{:?} {:?} {:?}", setup.agents, setup.limits, setup.features);
    Ok(move |e: &Event| {
        let d = Decision::because(format!("{told} {e:?}")).stop("a", "bye").spawn_shared("k", "ops").blank();
        let d = d.wake("k").with_text("").in_thread("t").spawn_trunk("", "").deliver("");
        let d = d.set_timer("x", 5).cancel_timer("y").reply("ok").remember("");
        d.spawn("n", "").from("").note_from("k").abort("k", true).undo("k", 2, true)
    })
}
