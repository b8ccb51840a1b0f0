//! An HTTP server on the loopback interface, whose answers a test writes piece by piece.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use gateway_proxy::wire::{Json, Raw};
use http_body_util::BodyExt as _;
use hyper::body::{Body, Frame, Incoming};
use hyper::header::HeaderMap;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Method, Version};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

/// A request as it arrived.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) verb: Method,
    pub(crate) version: Version,
    /// The path and the query.
    pub(crate) target: String,
    /// Which of the server's connections carried it.
    pub(crate) connection: usize,
    pub(crate) body: Option<Json>,
    bytes: Bytes,
    headers: HeaderMap,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        assert!(self.headers.get_all(name).iter().count() <= 1, "{name} was sent twice");
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// A part of the body, as it was written.
    pub(crate) fn at(&self, path: &[&str]) -> Option<&str> {
        path.iter().try_fold(self.body.as_ref()?.raw(), |json, key| json.get(key)).map(Raw::as_str)
    }

    /// A field of the body, if that is a form.
    pub(crate) fn field(&self, name: &str) -> Option<String> {
        let mut fields = url::form_urlencoded::parse(&self.bytes);
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    /// The JSON-RPC method, or else the HTTP one.
    pub(crate) fn method(&self) -> &str {
        self.at(&["method"]).map_or(self.verb.as_str(), |method| method.trim_matches('"'))
    }

    pub(crate) fn is_call(&self) -> bool {
        self.method() == "tools/call"
    }

    pub(crate) fn id(&self) -> &str {
        self.at(&["id"]).unwrap_or("null")
    }

    /// The message that answers it with `result`.
    pub(crate) fn result(&self, result: &str) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.id())
    }

    /// The message that answers it with an error.
    pub(crate) fn error(&self, code: i32, message: &str) -> String {
        let error = serde_json::json!({"code": code, "message": message});
        format!(r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#, self.id())
    }
}

pub(crate) enum Response {
    Sent(hyper::Response<Pieces>),
    /// The connection is closed without a status.
    HangUp,
}

impl Response {
    /// A response whose body is written through the feed, and ends when that is dropped.
    pub(crate) fn open(status: u16, content_type: &str) -> (Self, Feed) {
        let (feed, pieces) = mpsc::unbounded_channel();
        let head = hyper::Response::builder().status(status).header("content-type", content_type);
        (Self::Sent(head.body(Pieces(pieces)).unwrap()), Feed(feed))
    }

    pub(crate) fn new(status: u16, content_type: &str, body: &str) -> Self {
        let (response, feed) = Self::open(status, content_type);
        feed.bytes(body.as_bytes());
        response
    }

    pub(crate) fn text(status: u16, body: &str) -> Self {
        Self::new(status, "text/plain", body)
    }

    pub(crate) fn json(status: u16, body: &str) -> Self {
        Self::new(status, "application/json", body)
    }

    pub(crate) fn stream() -> (Self, Feed) {
        Self::open(200, "text/event-stream; charset=utf-8")
    }

    /// An event stream with exactly this text.
    pub(crate) fn events(text: &str) -> Self {
        Self::new(200, "text/event-stream", text)
    }

    pub(crate) fn redirect(status: u16, location: &str) -> Self {
        Self::text(status, &format!("Redirecting to {location}")).header("location", location)
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Sent(response) = &mut self {
            response.headers_mut().insert(name, value.parse().unwrap());
        }
        self
    }
}

/// The writing end of a response's body.
#[derive(Clone)]
pub(crate) struct Feed(mpsc::UnboundedSender<io::Result<Bytes>>);

impl Feed {
    pub(crate) fn bytes(&self, bytes: &[u8]) {
        let _ = self.0.send(Ok(Bytes::copy_from_slice(bytes)));
    }

    pub(crate) fn message(&self, message: &str) {
        self.bytes(format!("event: message\ndata: {message}\n\n").as_bytes());
    }

    /// Breaks the connection in the middle of the body.
    pub(crate) fn cut(&self) {
        let _ = self.0.send(Err(io::ErrorKind::ConnectionAborted.into()));
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

pub(crate) struct Pieces(mpsc::UnboundedReceiver<io::Result<Bytes>>);

impl Body for Pieces {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(context).map(|piece| Some(piece?.map(Frame::data)))
    }
}

type Handler = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

/// A listening server, and the requests that it has had.
pub(crate) struct Site {
    /// Bound but not listening, so that no other test gets the port while the site is stopped.
    reservation: TcpSocket,
    handler: Handler,
    tls: Option<TlsAcceptor>,
    log: Arc<Mutex<Vec<Request>>>,
    accepting: Mutex<Option<JoinHandle<()>>>,
}

impl Site {
    pub(crate) fn new(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::with_tls(None, handler)
    }

    pub(crate) fn with_tls(
        tls: Option<TlsAcceptor>,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let (reservation, handler) = (bind(0), Arc::new(handler));
        let site =
            Self { reservation, handler, tls, log: Arc::default(), accepting: Mutex::default() };
        site.listen();
        site
    }

    pub(crate) fn url(&self, target: &str) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{target}", self.reservation.local_addr().unwrap())
    }

    pub(crate) fn log(&self) -> Vec<Request> {
        self.log.lock().clone()
    }

    /// The requests with this JSON-RPC or HTTP method.
    pub(crate) fn seen(&self, method: &str) -> Vec<Request> {
        self.log().into_iter().filter(|request| request.method() == method).collect()
    }

    pub(crate) fn listen(&self) {
        let listener = bind(self.reservation.local_addr().unwrap().port()).listen(256).unwrap();
        let accept = accept(listener, self.tls.clone(), self.handler.clone(), self.log.clone());
        *self.accepting.lock() = Some(tokio::spawn(accept));
    }

    /// Closes the port and every connection.
    pub(crate) async fn stop(&self) {
        let accepting = self.accepting.lock().take().unwrap();
        accepting.abort();
        let _ = accepting.await;
    }
}

fn bind(port: u16) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    #[cfg(target_vendor = "apple")]
    socket.set_reuseport(true).unwrap();
    socket.bind(([127, 0, 0, 1], port).into()).unwrap();
    socket
}

async fn accept(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    handler: Handler,
    log: Arc<Mutex<Vec<Request>>>,
) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        let (tls, handler, log) = (tls.clone(), handler.clone(), log.clone());
        let number = connections.len();
        let service =
            service_fn(move |request| answer(request, number, handler.clone(), log.clone()));
        connections.spawn(async move {
            let plain = http1::Builder::new();
            let Some(tls) = tls else {
                return plain.serve_connection(TokioIo::new(stream), service).await.ok();
            };
            let stream = TokioIo::new(tls.accept(stream).await.ok()?);
            if stream.inner().get_ref().1.alpn_protocol() == Some(b"h2") {
                let multiplexed = http2::Builder::new(TokioExecutor::new());
                return multiplexed.serve_connection(stream, service).await.ok();
            }
            plain.serve_connection(stream, service).await.ok()
        });
    }
}

async fn answer(
    request: hyper::Request<Incoming>,
    connection: usize,
    handler: Handler,
    log: Arc<Mutex<Vec<Request>>>,
) -> io::Result<hyper::Response<Pieces>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let request = Request {
        verb: head.method,
        version: head.version,
        target: head.uri.path_and_query().unwrap().to_string(),
        connection,
        body: Json::parse(body.clone()).ok(),
        bytes: body,
        headers: head.headers,
    };
    log.lock().push(request.clone());
    match handler(&request) {
        Response::Sent(response) => Ok(response),
        Response::HangUp => Err(io::ErrorKind::ConnectionAborted.into()),
    }
}
