use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::Path,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn get(address: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response.split_once("\r\n\r\n").expect("a whole response").1.to_owned()
}

#[test]
fn it_follows_its_file_and_refuses_a_broken_one() {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("service.yaml");
    let save = |greeting: &str| fs::write(&file, format!("server: {{port: 0}}\ngreeting: {greeting}\n")).unwrap();
    save("{text: Hello, name: world}");
    let mut service =
        Service(Command::new(env!("CARGO_BIN_EXE_service")).arg(&file).stdout(Stdio::piped()).spawn().unwrap());
    let announcement = BufReader::new(service.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = announcement.strip_prefix("listening on http://").unwrap();

    save("{text: Nameless}");
    sleep(Duration::from_millis(200));
    assert_eq!(get(address), "Hello, world (version 1)\n");

    save("{text: Goodbye, name: moon}");
    let deadline = Instant::now() + Duration::from_secs(30);
    while get(address) != "Goodbye, moon (version 2)\n" {
        assert!(Instant::now() < deadline, "it still answers {}", get(address));
        sleep(Duration::from_millis(5));
    }
}
