//! A loopback server that answers with whatever bytes a test writes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub(super) struct Exchange<'a> {
    /// Counts connections from 0.
    pub(super) number: usize,
    /// The request's first line and headers, in lower case.
    pub(super) head: String,
    pub(super) stream: &'a mut dyn Write,
}

impl Exchange<'_> {
    pub(super) fn reply(&mut self, status: u16, body: &str) -> io::Result<()> {
        write!(self.stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}", body.len())
    }

    pub(super) fn redirect(&mut self, to: &str) -> io::Result<()> {
        write!(self.stream, "HTTP/1.1 302 X\r\nLocation: {to}\r\nContent-Length: 0\r\n\r\n")
    }
}

/// Returns the URL. A connection stays open after `answer`, until the client closes it.
pub(super) fn serve(
    answer: impl Fn(&mut Exchange) -> io::Result<()> + Send + Sync + 'static,
) -> String {
    format!("http://127.0.0.1:{}", serve_on("127.0.0.1:0", answer))
}

/// Returns the port.
pub(super) fn serve_on(
    address: &str,
    answer: impl Fn(&mut Exchange) -> io::Result<()> + Send + Sync + 'static,
) -> u16 {
    listen(address, |stream| stream, answer)
}

/// Serves 200 over TLS as `localhost`. Returns the port, and the certificate as PEM.
pub(super) fn serve_tls() -> (u16, String) {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::try_from(issued.signing_key.serialize_der()).unwrap();
    #[expect(deprecated, reason = "ring is the provider that heeler is built with")]
    let builder = ServerConfig::builder().with_no_client_auth();
    let config = Arc::new(builder.with_single_cert(vec![issued.cert.der().clone()], key).unwrap());
    let wrap =
        move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
    (listen("127.0.0.1:0", wrap, |it: &mut Exchange| it.reply(200, "secure")), issued.cert.pem())
}

fn listen<S: Read + Write + Send + 'static>(
    address: &str,
    wrap: impl Fn(TcpStream) -> S + Send + 'static,
    answer: impl Fn(&mut Exchange) -> io::Result<()> + Send + Sync + 'static,
) -> u16 {
    let listener = TcpListener::bind(address).unwrap();
    let port = listener.local_addr().unwrap().port();
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().map(wrap).enumerate() {
            let answer = Arc::clone(&answer);
            thread::spawn(move || {
                let (mut reader, mut head) = (BufReader::new(stream), String::new());
                while reader.read_line(&mut head)? > 2 {}
                answer(&mut Exchange {
                    number,
                    head: head.to_lowercase(),
                    stream: reader.get_mut(),
                })?;
                reader.get_mut().flush()?;
                io::copy(&mut reader, &mut io::sink())
            });
        }
    });
    port
}
