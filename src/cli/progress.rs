//! A progress bar, shown on a terminal once work has passed a second.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::options::Progress;

const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
const WIDTH: usize = 30;

enum Message {
    Update(Progress),
    /// Take the bar off the screen, and then drop the sender to say so.
    Clear(Sender<()>),
}

#[derive(Clone)]
pub struct Bar(Sender<Message>);

impl Bar {
    /// `None` unless standard error is a terminal.
    pub fn start() -> Option<Self> {
        let is_capable = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
        let (sender, receiver) = is_capable.then(mpsc::channel)?;
        let draw = move || {
            let start = Instant::now();
            let mut latest = None;
            let mut is_shown = false;
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(Message::Update(progress)) => latest = Some(progress),
                    Ok(Message::Clear(_done)) => {
                        latest = None;
                        if std::mem::take(&mut is_shown) {
                            let _ = std::io::stderr().write_all(b"\r\x1b[K");
                        }
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                if let Some(Progress { done, total, .. }) = latest.filter(|_| start.elapsed() >= PATIENCE) {
                    let bar = "=".repeat(WIDTH * done / total.max(1));
                    let seconds = start.elapsed().as_secs();
                    is_shown = write!(
                        std::io::stderr(),
                        "\rcompiling [{bar:WIDTH$}] {done}/{total} objects, {seconds} s\x1b[K"
                    )
                    .is_ok();
                }
            }
        };
        std::thread::Builder::new().spawn(draw).ok().map(|_: JoinHandle<()>| Self(sender))
    }

    pub fn update(&self, progress: Progress) {
        let _ = self.0.send(Message::Update(progress));
    }

    /// Returns once the line is free for other output.
    pub fn clear(&self) {
        let (done, cleared) = mpsc::channel();
        let _ = self.0.send(Message::Clear(done));
        let _ = cleared.recv();
    }
}
