//! Makes requests over kept connections. The task that makes one drives its connection, so its
//! computing is the task's own, and there are never more connections than requests at once.

use std::error::Error;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes};
use hyper::client::conn::http1;
use hyper::header::TRANSFER_ENCODING;
use hyper_util::rt::TokioIo;

use super::endpoint::Endpoint;
use super::transport::{self, Stream};
use crate::live::backend::lock;
use crate::measure::CallFailure;

/// In an answer. hyper allows 100 unless it is told.
const MOST_HEADERS: usize = 1_000;

/// Those of one call in one run.
#[derive(Default)]
pub struct Connections {
    /// Those that the reactor watches, and those of tasks that keep their thread.
    idle: [Mutex<Vec<Connection>>; 2],
    opened: AtomicU64,
}

struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    /// None once it has closed.
    driver: Option<Box<Driver>>,
}

type Driver = http1::Connection<TokioIo<Box<dyn Stream>>, Full<Bytes>>;

/// How far a request had come when it broke.
enum Broken {
    /// Not a byte of it was written.
    Unsent,
    /// The server may have acted on it, so to send it again would add load and hide a failure.
    Sent,
}

impl Connections {
    pub async fn request(
        &self,
        endpoint: &Endpoint,
        number: u64,
        keeps_thread: bool,
    ) -> Result<(), CallFailure> {
        let idle = &self.idle[usize::from(keeps_thread)];
        let mut kept = lock(idle).pop();
        loop {
            let was_kept = kept.is_some();
            let mut connection = match kept.take() {
                Some(connection) => connection,
                None => self.open(endpoint, keeps_thread).await?,
            };
            match connection.exchange(endpoint, number).await {
                Ok(status) => {
                    if connection.driver.is_some() {
                        lock(idle).push(connection);
                    }
                    return if status < 400 { Ok(()) } else { Err(CallFailure::Status(status)) };
                }
                Err((Broken::Unsent, _)) if was_kept => {}
                Err((_, failure)) => return Err(failure),
            }
        }
    }

    async fn open(
        &self,
        endpoint: &Endpoint,
        keeps_thread: bool,
    ) -> Result<Connection, CallFailure> {
        let stream = TokioIo::new(endpoint.transport.connect(keeps_thread).await?);
        self.opened.fetch_add(1, Ordering::Relaxed);
        let handshake = http1::Builder::new().max_headers(MOST_HEADERS).handshake(stream);
        let (sender, driver) = handshake.await.map_err(|error| failure(&error))?;
        Ok(Connection { sender, driver: Some(Box::new(driver)) })
    }

    pub fn close(&self) {
        self.idle.iter().for_each(|idle| lock(idle).clear());
    }

    pub fn opened(&self) -> u64 {
        self.opened.load(Ordering::Relaxed)
    }
}

impl Connection {
    /// Gives the status, once the whole answer has been read and thrown away.
    async fn exchange(
        &mut self,
        endpoint: &Endpoint,
        number: u64,
    ) -> Result<u16, (Broken, CallFailure)> {
        let Self { sender, driver } = self;
        let mut exchange = pin!(async {
            let request = endpoint.request(number).ok_or((Broken::Unsent, CallFailure::Error))?;
            sender.ready().await.map_err(|error| (Broken::Unsent, failure(&error)))?;
            let mut answer = sender.try_send_request(request).await.map_err(|error| {
                let broken = if error.message().is_some() { Broken::Unsent } else { Broken::Sent };
                (broken, failure(error.error()))
            })?;
            let ends_by_closing = answer.size_hint().exact().is_none()
                && !answer.headers().contains_key(TRANSFER_ENCODING);
            while let Some(frame) = answer.frame().await {
                match frame {
                    // Many servers close without TLS's notice of it.
                    Err(error)
                        if ends_by_closing
                            && io_cause(&error)
                                .is_some_and(|it| it.kind() == io::ErrorKind::UnexpectedEof) =>
                    {
                        break;
                    }
                    Err(error) => return Err((Broken::Sent, failure(&error))),
                    Ok(_) => {}
                }
            }
            Ok(answer.status().as_u16())
        });
        poll_fn(|context| {
            // The driver goes first, and so finds a connection that closed while it was kept.
            let mut turn = || {
                driver.take_if(|driver| Pin::new(driver).poll(context).is_ready());
                exchange.as_mut().poll(context)
            };
            // The second turn sends or reads what the first made ready, with no wake-up between.
            let first = turn();
            if first.is_ready() { first } else { turn() }
        })
        .await
    }
}

fn io_cause(error: &hyper::Error) -> Option<&io::Error> {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref())
}

fn failure(error: &hyper::Error) -> CallFailure {
    match io_cause(error) {
        Some(cause) => transport::failure(cause),
        None if error.is_parse() => CallFailure::Malformed,
        None => CallFailure::Reset,
    }
}
