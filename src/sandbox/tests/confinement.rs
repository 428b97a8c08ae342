//! What confined code can and cannot do. Every target is something that the test itself set up.

use std::{
    net::{TcpListener, UdpSocket},
    os::unix::net::{UnixDatagram, UnixListener},
};

use super::*;

async fn fresh(fields: Value) -> Folder {
    Sandbox::default().folder(&settings(fields), &[]).await.unwrap()
}

async fn python(folder: &Folder, script: &str) -> Output {
    let script = format!("import os, socket, resource, time\n{script}");
    folder.run(&["python3", "-"], script.as_bytes()).await.unwrap()
}

async fn assert_refused(folder: &Folder, scripts: &[String]) {
    for script in scripts {
        let output = python(folder, script).await;
        assert!(output.stderr.contains("PermissionError"), "{script}: {output:?}");
    }
}

#[tokio::test]
async fn ordinary_python_works() {
    let script = "
import asyncio, concurrent.futures, shutil, sqlite3, ssl, subprocess, tempfile
asyncio.run(asyncio.sleep(0))
with concurrent.futures.ThreadPoolExecutor() as threads: total = sum(threads.map(abs, [-1, -2]))
with tempfile.TemporaryDirectory() as folder:
    sqlite3.connect('a.db').execute('CREATE TABLE t (n)').connection.close()
    shutil.move('a.db', folder)
print(total, subprocess.check_output('echo é | cat /dev/stdin 2>/dev/null', shell=True, text=True))";
    let output = python(&fresh(json!({})).await, script).await;
    assert_eq!((output.stdout.trim(), output.stderr.as_str()), ("3 é", ""));
}

#[tokio::test]
async fn code_reaches_no_file_of_another_run_or_of_the_worker() {
    let other = Sandbox::default().folder(&settings(json!({})), &[file("notes", "theirs")]).await.unwrap();
    let path = bash(&other, "pwd").await.stdout.trim().to_owned();
    let scripts = [
        format!("open('{path}/notes')"),
        format!("os.listdir('{path}')"),
        format!("open('{path}/new', 'w')"),
        format!("os.truncate('{path}/notes', 0)"),
        format!("os.remove('{path}/notes')"),
        format!("os.symlink('{path}/notes', 'link'); open('link')"),
        format!("open('{}/Cargo.toml')", env!("CARGO_MANIFEST_DIR")),
        format!("open('/proc/{}/cmdline')", std::process::id()),
    ];
    let folder = fresh(json!({})).await;
    assert_refused(&folder, &scripts).await;
    assert_eq!(bash(&other, "cat *").await.stdout, "theirs");
    assert!(!bash(&folder, "env").await.stdout.contains("CARGO"));
}

#[tokio::test]
async fn code_connects_only_if_the_team_asks_and_never_to_a_unix_socket() {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [tcp_port, udp_port] = [tcp.local_addr(), udp.local_addr()].map(|address| address.unwrap().port());
    let internet = [
        format!("socket.create_connection(('127.0.0.1', {tcp_port}))"),
        format!("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"),
    ];
    let sockets = TempDir::new().unwrap();
    let (stream, datagrams) = (sockets.path().join("stream"), sockets.path().join("datagrams"));
    let _listening = (UnixListener::bind(&stream).unwrap(), UnixDatagram::bind(&datagrams).unwrap());
    let unix = [
        format!("socket.socket(socket.AF_UNIX).connect({stream:?})"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagrams:?})"),
    ];

    assert_refused(&fresh(json!({})).await, &[internet.clone(), unix.clone()].concat()).await;
    let connected = fresh(json!({"network": true})).await;
    assert_eq!(python(&connected, &internet.join("\n")).await.stderr, "");
    assert_refused(&connected, &unix).await;
}

#[tokio::test]
async fn code_cannot_touch_another_process() {
    let bystander = tokio::process::Command::new("sleep").arg("300").kill_on_drop(true).spawn().unwrap();
    let id = bystander.id().unwrap();
    let raw = |call: i64, arguments: &str| {
        let library = "import ctypes; c = ctypes.CDLL(None, use_errno=True)";
        format!("{library}; c.syscall({call}, {arguments}); raise OSError(ctypes.get_errno(), '')")
    };
    let scripts = [
        format!("os.kill({id}, 15)"),
        format!("resource.prlimit({id}, resource.RLIMIT_NOFILE, (0, 0))"),
        format!("os.setpriority(os.PRIO_PROCESS, {id}, 19)"),
        raw(libc::SYS_ptrace, &format!("{}, {id}, 0, 0", libc::PTRACE_ATTACH)),
        raw(libc::SYS_io_uring_setup, "0, 0"),
        // Also when the worker is root.
        "os.chroot('.')".into(),
    ];
    assert_refused(&fresh(json!({})).await, &scripts).await;
}

#[tokio::test]
async fn code_that_runs_too_long_is_stopped() {
    let output = bash(&fresh(json!({"timeout": "100ms"})).await, "trap '' TERM; sleep 300").await;
    assert_eq!(output.ending.to_string(), "was stopped at its time limit of 100ms");
}

#[tokio::test]
async fn memory_is_limited_for_each_process_and_for_all_together() {
    let folder = fresh(json!({"memory": "100Mi"})).await;
    assert!(python(&folder, "bytearray(200 << 20)").await.stderr.contains("MemoryError"));
    let output = python(&folder, "os.fork(); os.fork(); held = b'x' * (50 << 20); time.sleep(300)").await;
    assert_eq!(output.ending.to_string(), "was stopped at its memory limit of 100Mi");
}

#[tokio::test]
async fn code_that_starts_too_many_processes_is_stopped_with_all_of_them() {
    let output = bash(&fresh(json!({})).await, "for _ in {1..200}; do sleep 300 & echo $!; done; wait").await;
    assert_eq!(output.ending, Ending::TooManyProcesses(128));
    all_end(&output.stdout).await;
}
