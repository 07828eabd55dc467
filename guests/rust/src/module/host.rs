//! What a call asks of its host, and how the real one is asked.

use super::{Event, Request, Response, Timer};
use crate::system::ask_host;
use crate::wire::{Fields, Writer};
use crate::Result;

pub(super) trait Host {
    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>>;
    /// With no value, it deletes the key.
    fn write(&mut self, key: &str, value: Option<&[u8]>) -> Result<()>;
    fn list(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>>;
    /// A time of 0 cancels the timer.
    fn set_timer(&mut self, timer: Timer) -> Result<()>;
    fn emit(&mut self, event: Event) -> Result<()>;
    fn fetch(&mut self, request: Request) -> Result<Response>;
    fn set_policy_data(&mut self, json: &str) -> Result<()>;
}

pub(super) struct Sandbox;

#[derive(Default)]
struct Answer {
    found: bool,
    more: bool,
    entries: Vec<(String, Vec<u8>)>,
    response: Response, // its body is also a key's value
}

fn ask(kind: u8, write: impl FnOnce(&mut Writer) -> &mut Writer) -> Result<Answer> {
    let encoded = ask_host(&Writer::default().message(kind, write).0);
    let mut answer = Answer::default();
    for f in Fields(&encoded) {
        match f.number {
            1 => return Err(f.text().into()),
            2 => answer.found = f.int != 0,
            3 => answer.response.body = f.bytes.into(),
            4 => answer.entries.push((f.pair().0.text().into(), f.pair().1.bytes.into())),
            5 => answer.more = f.int != 0,
            6 => answer.response.status = f.int as u16,
            7 => answer.response.headers.push((f.pair().0.text().into(), f.pair().1.text().into())),
            _ => {}
        }
    }
    Ok(answer)
}

impl Host for Sandbox {
    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        ask(1, |w| w.bytes(1, key)).map(|answer| answer.found.then_some(answer.response.body))
    }

    fn write(&mut self, key: &str, value: Option<&[u8]>) -> Result<()> {
        ask(if value.is_some() { 2 } else { 3 }, |w| w.bytes(1, key).bytes(2, value.unwrap_or_default())).map(drop)
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let mut entries: Vec<(String, Vec<u8>)> = Vec::new();
        loop {
            let page = ask(4, |w| w.bytes(1, prefix).bytes(2, entries.last().map_or("", |(key, _)| key)))?;
            entries.extend(page.entries);
            if !page.more {
                return Ok(entries);
            }
        }
    }

    fn set_timer(&mut self, timer: Timer) -> Result<()> {
        ask(5, |w| w.bytes(1, timer.name).int(2, timer.at_ms).bytes(3, timer.data)).map(drop)
    }

    fn emit(&mut self, event: Event) -> Result<()> {
        ask(6, |w| {
            w.bytes(1, event.place).bytes(2, event.text).bytes(4, event.id);
            event.tags.iter().fold(w, |w, tag| w.present(3, tag.as_bytes()))
        })
        .map(drop)
    }

    fn fetch(&mut self, request: Request) -> Result<Response> {
        ask(7, |w| {
            w.bytes(1, request.method).bytes(2, request.url).bytes(4, request.body);
            request.headers.iter().fold(w, |w, (name, value)| w.message(3, |w| w.bytes(1, name).bytes(2, value)))
        })
        .map(|answer| answer.response)
    }

    fn set_policy_data(&mut self, json: &str) -> Result<()> {
        ask(8, |w| w.bytes(1, json)).map(drop)
    }
}
