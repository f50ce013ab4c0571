//! A cache on a Redis server. Each operation is one connection and few round trips, under one deadline.

use std::fmt;
use std::sync::mpsc;
use std::time::Duration;

use redis::{Client, Connection, RedisResult};

use super::{CacheStats, Key, Store};

const PREFIX: &str = "gpu-opt:object:";
/// The longest that a compile waits for the server, to read and again to write.
const COMPILE_DEADLINE: Duration = Duration::from_secs(2);
/// The longest that counting or clearing takes.
const SURVEY_DEADLINE: Duration = Duration::from_secs(60);
/// An entry that is not used for this many seconds expires, so that a server without `maxmemory` does not fill up.
const LIFETIME: u64 = 30 * 24 * 60 * 60;

pub(super) struct Redis {
    client: Client,
}

fn name(key: &Key) -> String {
    format!("{PREFIX}{}", key.to_hex())
}

impl Redis {
    pub fn new(url: &str) -> Option<Self> {
        Client::open(url).ok().map(|client| Self { client })
    }

    /// Runs `work` on a thread of its own, since neither a name lookup nor a trickling reply heeds a socket's timeout.
    fn within<T: Send + 'static>(
        &self,
        deadline: Duration,
        work: impl FnOnce(&mut Connection) -> RedisResult<T> + Send + 'static,
    ) -> Result<T, String> {
        let client = self.client.clone();
        let (sender, receiver) = mpsc::channel();
        let run = move || {
            let mut connection = client.get_connection_with_timeout(COMPILE_DEADLINE)?;
            connection.set_read_timeout(Some(deadline))?;
            connection.set_write_timeout(Some(deadline))?;
            work(&mut connection)
        };
        std::thread::Builder::new().spawn(move || drop(sender.send(run()))).map_err(|error| error.to_string())?;
        let late = || format!("no answer in {} s", deadline.as_secs());
        receiver.recv_timeout(deadline).map_err(|_| late())?.map_err(|error| {
            match self.client.get_connection_info().redis.password.as_deref() {
                _ if error.is_timeout() => late(),
                // A server may quote the command that it refuses.
                Some(password) if !password.is_empty() => error.to_string().replace(password, "…"),
                _ => error.to_string(),
            }
        })
    }
}

/// Calls `visit` with the names of this cache's entries, a batch at a time.
fn scan(
    connection: &mut Connection,
    mut visit: impl FnMut(&mut Connection, Vec<String>) -> RedisResult<()>,
) -> RedisResult<()> {
    let mut cursor = 0_u64;
    loop {
        let names: Vec<String>;
        (cursor, names) = redis::cmd("SCAN")
            .arg(cursor)
            .arg("MATCH")
            .arg(format!("{PREFIX}*"))
            .arg("COUNT")
            .arg(1000)
            .query(connection)?;
        if !names.is_empty() {
            visit(connection, names)?;
        }
        if cursor == 0 {
            return Ok(());
        }
    }
}

impl Store for Redis {
    fn get(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, String> {
        let names = Vec::from_iter(keys.iter().map(name));
        self.within(COMPILE_DEADLINE, move |connection| {
            let mut reads = redis::pipe();
            let mut renewals = redis::pipe();
            for name in &names {
                reads.cmd("GET").arg(name);
                renewals.cmd("EXPIRE").arg(name).arg(LIFETIME);
            }
            let entries: Vec<Option<Vec<u8>>> = reads.query(connection)?;
            if entries.iter().any(Option::is_some) {
                // A user who may only read, or a replica, refuses this. The entries are good all the same.
                let _ = renewals.exec(connection);
            }
            Ok(entries)
        })
    }

    fn put(&self, entries: Vec<(Key, Vec<u8>)>, _: u64) -> Result<(), String> {
        let mut commands = redis::pipe();
        for (key, value) in entries {
            commands.cmd("SET").arg(name(&key)).arg(value).arg("EX").arg(LIFETIME).ignore();
        }
        self.within(COMPILE_DEADLINE, move |connection| commands.query(connection))
    }

    fn stats(&self) -> Result<CacheStats, String> {
        self.within(SURVEY_DEADLINE, |connection| {
            // A scan may give a name twice.
            let mut sizes = std::collections::HashMap::<String, u64>::new();
            scan(connection, |connection, names| {
                let lengths: Vec<u64> = names
                    .iter()
                    .fold(&mut redis::pipe(), |pipe, name| pipe.cmd("STRLEN").arg(name))
                    .query(connection)?;
                sizes.extend(names.into_iter().zip(lengths));
                Ok(())
            })?;
            Ok(CacheStats { entries: sizes.len() as u64, bytes: sizes.values().sum() })
        })
    }

    fn clear(&self) -> Result<(), String> {
        self.within(SURVEY_DEADLINE, |connection| {
            scan(connection, |connection, names| {
                // A cluster refuses one command for keys in several slots.
                let mut deletions = redis::pipe();
                for name in names {
                    deletions.cmd("DEL").arg(name);
                }
                deletions.exec(connection)
            })
        })
    }
}

impl fmt::Display for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.client.get_connection_info();
        write!(f, "redis://{}/{}", info.addr, info.redis.db)
    }
}
