//! HTTP requests as tasks, against a server that each test starts for itself on loopback.

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use common::{await_that, poolbench, poolbench_in};

const OK: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

#[derive(Default)]
struct Seen {
    opened: AtomicUsize,
    closed: AtomicUsize,
    requests: Mutex<Vec<String>>,
}

/// Gives its address. `answer` is given each request, and says whether the connection is kept.
fn serve(
    answer: impl Fn(&str, &mut TcpStream) -> bool + Send + Sync + 'static,
) -> (String, Arc<Seen>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, seen) = (listener.local_addr().unwrap().to_string(), Arc::<Seen>::default());
    let shared = Arc::new((answer, seen.clone()));
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let (mut stream, shared) = (BufReader::new(stream.unwrap()), shared.clone());
            shared.1.opened.fetch_add(1, Ordering::SeqCst);
            std::thread::spawn(move || {
                while let Some(request) = read_request(&mut stream) {
                    shared.1.requests.lock().unwrap().push(request.clone());
                    if !shared.0(&request, stream.get_mut()) {
                        break;
                    }
                }
                shared.1.closed.fetch_add(1, Ordering::SeqCst);
            });
        }
    });
    (address, seen)
}

fn read_request(stream: &mut impl BufRead) -> Option<String> {
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        stream.read_line(&mut request).ok().filter(|length| *length > 0)?;
    }
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.take(length.unwrap_or(0)).read_to_string(&mut request).ok()?;
    Some(request)
}

#[test]
fn a_server_of_four_places_overloads_two_threads_and_not_eight() {
    for (threads, is_overloaded) in [(2, true), (8, false)] {
        let (free, freed) = (Mutex::new(4), Condvar::new());
        let (address, seen) = serve(move |_, stream| {
            *freed.wait_while(free.lock().unwrap(), |free| *free == 0).unwrap() -= 1;
            std::thread::sleep(Duration::from_millis(20));
            *free.lock().unwrap() += 1;
            freed.notify_one();
            stream.write_all(OK).is_ok()
        });
        let args =
            format!("run --http http://{address} --rate 150 --pool fixed:{threads} --format csv");
        // A machine that is busy elsewhere can slow the server, but never speed it up.
        let is_as_expected = |_| poolbench(&args).any_rows()[0].has("overloaded") == is_overloaded;
        let runs = 1 + (0..5).position(is_as_expected).expect("in one of five runs");
        assert!(seen.opened.load(Ordering::SeqCst) <= threads * runs);
    }
}

#[test]
fn each_kind_of_failure_is_counted() {
    for pool in ["fixed:4", "tokio:1", "virtual:1"] {
        let (address, seen) = serve(|request, stream| match request.split(' ').nth(1).unwrap() {
            "/1" | "/2" | "/3" | "/4" => {
                stream.write_all(b"HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n").is_ok()
            }
            "/5" | "/6" => false,
            "/7" => stream.write_all(&OK[..OK.len() - 1]).is_err(),
            "/8" => {
                _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                while stream.write_all(&[0; 4096]).is_ok() {}
                false
            }
            "/9" => true,
            "/11" => stream.write_all(b"hello\r\n").is_ok(),
            "/12" => stream
                .write_all(b"HTTP/1.1 302 Found\r\nLocation: /1\r\nContent-Length: 0\r\n\r\n")
                .is_ok(),
            _ => stream.write_all(OK).is_ok(),
        });
        poolbench(&format!(
            "run --http http://{address}/{{n}} --tasks 20 --call-timeout 2s --pool {pool}"
        ))
        .expect(0, "failed: status 500 (4), connection reset (3), timeout (2), not HTTP (1)");
        await_that(|| seen.closed.load(Ordering::SeqCst) == seen.opened.load(Ordering::SeqCst));
    }
}

#[test]
fn a_server_that_is_not_there_stops_the_run() {
    // The port of a client's socket is taken, and has no listener.
    let client = TcpStream::connect(serve(|_, _| false).0).unwrap();
    poolbench(&format!(
        "run --http http://{} --tasks 50 --pool single",
        client.local_addr().unwrap()
    ))
    .expect(3, "all failed: connection refused (10)");
}

#[test]
fn a_connection_that_closed_while_it_was_idle_fails_no_task() {
    let folder = tempfile::tempdir().unwrap();
    let closed = folder.path().join("closed");
    let (address, seen) = serve(move |_, stream| {
        stream.write_all(OK).and_then(|()| stream.shutdown(Shutdown::Both)).unwrap();
        std::fs::write(&closed, "").is_err()
    });
    let calls =
        format!("--call api=http://{address} --call 'idle=until rm closed; do sleep 0.01; done'");
    let task = r#"--set 'task.a.steps=[{call="api"}, {call="idle"}]'"#;
    let args = format!("run {calls} {task} --tasks 5 --pool single --format csv");
    assert_eq!(poolbench_in(&folder, &args).rows()[0].num("completed"), 5.0);
    assert_eq!(seen.requests.lock().unwrap().len(), 5);
}

#[test]
fn a_server_may_close_each_connection_if_it_says_so() {
    let answer = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    let (address, seen) = serve(|_, stream| stream.write_all(answer).is_err());
    let pools = "--pool fixed:2 --pool tokio:max=2";
    let rows =
        poolbench(&format!("run --http http://{address} --tasks 100 {pools} --format csv")).rows();
    assert!(rows.iter().all(|row| row.num("completed") == 100.0), "{rows:?}");
    assert_eq!(seen.requests.lock().unwrap().len(), 200);
}

#[test]
fn a_request_that_may_have_arrived_fails_and_is_not_sent_again() {
    for (method, pool) in [("GET", "single"), ("PUT", "tokio:max=1"), ("POST", "single")] {
        // It would answer a second try.
        let count = AtomicUsize::new(0);
        let (address, seen) = serve(move |_, stream| {
            count.fetch_add(1, Ordering::SeqCst) != 1 && stream.write_all(OK).is_ok()
        });
        let load = format!("--method {method} --tasks 3 --pool {pool} --gate 'lost < 1%'");
        poolbench(&format!("run --http http://{address} {load}")).expect(1, "connection reset (1)");
        assert_eq!(seen.requests.lock().unwrap().len(), 3);
    }
}

#[test]
fn a_header_may_have_the_number_of_its_request() {
    let (address, seen) = serve(|_, stream| stream.write_all(OK).is_ok());
    let headers = "--header 'X-Id: é{n}-{n}' --header 'X-Id: plain'";
    poolbench(&format!("run --http http://{address} {headers} --tasks 2 --pool single"))
        .expect(0, "");
    let second = &seen.requests.lock().unwrap()[1];
    assert!(second.contains("x-id: é2-2\r\nx-id: plain\r\n"), "{second}");
}

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    let (address, seen) = serve(|_, stream| stream.write_all(OK).is_ok());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("body"), "{\"s3cret\": {n}}").unwrap();
    let flags =
        "--header 'X-Key: s3cret' --body @body --call 'sh=: s3cret' --tasks 6 --pool single";
    let exports = "--export r.json --export r.html --export r.md --export r.xml --export r.csv";
    let url = format!("http://me:s3cret%21@{address}/a?key=s3cret&n={{n}}");
    let task = "--set 'task.a.steps=[{call=\"sh\"}, {call=\"api\"}]'";
    let outcome =
        poolbench_in(&folder, &format!("run --call 'api={url}' {task} {flags} {exports}"));
    outcome.expect(0, "1 connection opened");
    let request = seen.requests.lock().unwrap()[1].clone();
    for part in
        ["POST /a?key=s3cret&n=2 ", "x-key: s3cret", "Basic bWU6czNjcmV0IQ==", "\n{\"s3cret\": 2}"]
    {
        assert!(request.contains(part), "{request}");
    }
    let file = |ending| std::fs::read_to_string(folder.path().join(format!("r.{ending}"))).unwrap();
    let mut texts = Vec::from(["json", "html", "md", "xml", "csv"].map(file));
    texts.push(format!("{outcome:?}"));
    for (flags, said) in [
        ("--http 'http://me:s3cret@[oops'", "the URL must look like"),
        ("--call 'a=ftp://me:s3cret@127.0.0.1'", "the URL must look like"),
        ("--http 'http://me:s3cret@127.0.0.{n}'", "only be in the path or the query"),
        (&format!("--http http://{address} --header 'Bearer s3cret'"), "--header number 1"),
        (&format!("--http http://{address} --method 's3cret x'"), "--method must be"),
        (&format!("--http http://{address} --body @s3cret"), "cannot read the file"),
        ("--call 'echo key=s3cret'", "write it as NAME="),
        ("--exec 'echo s3cret' --header 'A: s3cret'", "need a URL"),
    ] {
        texts.push(format!(
            "{:?}",
            poolbench(&format!("run {flags} --tasks 1 --pool single")).expect(2, said)
        ));
    }
    assert!(texts.iter().all(|text| !text.contains("s3cret") && !text.contains(&address)));
}

#[test]
#[cfg(feature = "tls")]
fn https_is_never_sent_in_the_clear() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let args =
        format!("run --http https://{} --tasks 1 --pool single", listener.local_addr().unwrap());
    let child = common::command(&args).spawn().unwrap();
    let (mut stream, mut record_type) = (listener.accept().unwrap().0, [0]);
    stream.read_exact(&mut record_type).unwrap();
    stream.write_all(OK).unwrap();
    assert_eq!(record_type, [22], "a handshake");
    common::finish(child).expect(3, "failed: TLS error (1)");
}

#[test]
#[cfg(feature = "tls")]
fn an_answer_may_end_without_the_notice_of_tls_unless_it_gave_its_length() {
    use tokio_rustls::rustls::pki_types::pem::PemObject;
    use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
    use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

    let folder = tempfile::tempdir().unwrap();
    let flags = "req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made =
        std::process::Command::new("openssl").args(flags.split(' ')).current_dir(&folder).output();
    if !common::available("openssl", made.is_ok_and(|it| it.status.success())) {
        return;
    }
    let certificate = folder.path().join("certificate");
    let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.path().join("key")).unwrap();
    #[allow(deprecated, reason = "ring is the one provider that is built")]
    let config = Arc::new(
        ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let connection = ServerConnection::new(config.clone()).unwrap();
            let mut stream = BufReader::new(StreamOwned::new(connection, stream.unwrap()));
            let is_cut = read_request(&mut stream).unwrap().contains(" /2 ");
            let answer = if is_cut { &OK[..OK.len() - 1] } else { b"HTTP/1.1 200 OK\r\n\r\nok" };
            stream.get_mut().write_all(answer).and_then(|()| stream.get_mut().flush()).unwrap();
        }
    });
    for pool in ["single", "tokio:1"] {
        let mut run =
            common::command(&format!("run --http https://{address}/{{n}} --tasks 4 --pool {pool}"));
        common::finish(run.env("SSL_CERT_FILE", &certificate).spawn().unwrap())
            .expect(0, "failed: connection reset (1)");
    }
}

#[test]
fn an_empty_post_has_a_length_and_an_answer_may_have_many_headers() {
    let answer = format!("HTTP/1.1 200 OK\r\n{}Content-Length: 0\r\n\r\n", "A: b\r\n".repeat(300));
    let (address, seen) = serve(move |_, stream| stream.write_all(answer.as_bytes()).is_ok());
    for (flags, has_length) in [("--method POST", true), ("--body ''", true), ("", false)] {
        let args =
            format!("run --http http://{address} {flags} --tasks 1 --pool single --format csv");
        assert_eq!(poolbench(&args).rows()[0].num("completed"), 1.0);
        let request = seen.requests.lock().unwrap().pop().unwrap();
        assert_eq!(request.contains("content-length: 0"), has_length, "{request}");
    }
}

#[test]
fn a_body_and_an_answer_may_be_larger_than_a_socket_holds() {
    const LENGTH: usize = 20 << 20;
    let (address, seen) = serve(|_, stream| {
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {LENGTH}\r\n\r\n").is_ok()
            && stream.write_all(&vec![0; LENGTH]).is_ok()
    });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("body"), vec![b'a'; LENGTH]).unwrap();
    for pool in ["single", "tokio:1"] {
        let args = format!(
            "run --http http://{address} --body @body --tasks 2 --drain 1m --pool {pool} --format csv"
        );
        assert_eq!(poolbench_in(&folder, &args).rows()[0].num("completed"), 2.0);
    }
    assert!(seen.requests.lock().unwrap().iter().all(|request| request.len() > LENGTH));
}

#[test]
fn a_request_that_is_never_answered_ends_with_its_task() {
    let (address, seen) = serve(|_, _| true);
    for pool in ["fixed:2", "rayon:2", "tokio:1"] {
        for (flags, said) in [
            ("--drain 300ms", "2 abandoned"),
            ("--timeout 300ms --set load.cancel=true", "2 timed out"),
        ] {
            let args =
                format!("run --http http://{address} --tasks 2 --call-timeout 1h --pool {pool}");
            poolbench(&format!("{args} {flags}")).expect(0, said);
        }
    }
    await_that(|| seen.closed.load(Ordering::SeqCst) == seen.opened.load(Ordering::SeqCst));
}
