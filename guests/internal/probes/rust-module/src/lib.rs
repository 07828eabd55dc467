//! A module that does whatever its tool is told, for the tests of the host. It is the twin of the one in Go.

use ganglion::module::{Call, Event, Module, Request};
use ganglion::{Object, Result, Setup};
use std::hint::black_box;

ganglion::module!("probe", "1", configure);

fn configure(setup: &Setup) -> Result<Module> {
    let requires = setup.config.strings("requires").unwrap_or_default();
    let mut m = requires.into_iter().fold(Module::new(), Module::requires).tool("do", "", "", run);
    if setup.config.bool("timer") == Some(true) {
        m = m.on_timer(|c, t| {
            c.emit(Event { text: format!("fired {} {}", t.name, String::from_utf8(t.data)?), ..Event::default() })
        });
    }
    if setup.config.bool("hooks") == Some(true) {
        m = m
            .on_start(|c| c.put("started", ""))
            .on_stop(|c, why| c.put("stopped", why))
            .observe(|c, what| c.put(what, c.text))
            .before_turn(|c| Ok([c.agent, c.author_id, c.author_name, c.text].join(" ")))
            .seed(|_, spawn| Ok(format!("{} {}", spawn.key, spawn.trunk)));
    }
    if setup.config.bool("echo") == Some(true) {
        let event = |text: &str| Event { text: text.into(), ..Event::default() };
        m = m
            .observe(move |c, what| c.emit(event(what)))
            .before_turn(move |c| c.emit(event("turn")).map(|()| String::new()));
    }
    Ok(m)
}

fn run(c: &mut Call, input: &Object) -> Result<String> {
    let mut answers = Vec::new();
    for op in input.objects("ops").unwrap_or_default() {
        let [op, key, value] = ["op", "key", "value"].map(|name| op.string(name).unwrap_or_default());
        answers.extend(perform(c, op, key, value)?);
    }
    Ok(answers.join("|"))
}

fn perform(c: &mut Call, op: &str, key: &str, value: &str) -> Result<Option<String>> {
    match op {
        "get" => return Ok(Some(String::from_utf8(c.get(key)?.unwrap_or("absent".into()))?)),
        "put" => c.put(key, value)?,
        "append" => {
            let old = c.get(key)?.unwrap_or_default();
            c.put(key, [&old, value.as_bytes()].concat())?
        }
        "delete" => c.delete(key)?,
        "list" => {
            let keys: Vec<String> = c.list(key)?.into_iter().map(|(key, _)| key).collect();
            return Ok(Some(format!("[{}]", keys.join(" "))));
        }
        "timer" => c.set_timer(key, c.now_ms + 60_000, value)?,
        "cancel" => c.cancel_timer(key)?,
        "place" => return Ok(Some(c.place.into())),
        "emit" => {
            c.emit(Event { place: key.into(), text: value.into(), tags: vec!["probe".into()], id: String::new() })?
        }
        "fetch" => {
            let headers = vec![("X-Key".into(), "the guest's".into())];
            let r = c.fetch(Request { method: value.into(), url: key.into(), headers, body: Vec::new() })?;
            return Ok(Some(format!("{} {}", r.status, String::from_utf8(r.body)?)));
        }
        "data" => c.set_policy_data(key)?,
        "attach" => c.attach(key, value),
        "panic" => panic!("{value}"),
        "spin" => while black_box(true) {},
        "hoard" => loop {
            black_box(Vec::<u8>::with_capacity(1 << 20).leak());
        },
        _ => return Err("failed as asked".into()),
    }
    Ok(None)
}
