use std::{fs, os::unix::fs::PermissionsExt};

use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getpgid},
};
use sqlx::{Connection, PgConnection};

use super::*;

async fn execute(url: &str, sql: &'static str) -> sqlx::Result<u64> {
    Ok(sqlx::raw_sql(sql).execute(&mut PgConnection::connect(url).await?).await?.rows_affected())
}

fn server_pid(folder: &Path) -> Option<Pid> {
    let file = fs::read_to_string(folder.join("postgresql/data/postmaster.pid")).ok()?;
    Some(Pid::from_raw(file.lines().next()?.parse().ok()?))
}

#[tokio::test]
async fn commands_share_one_server_under_a_closed_long_path_and_the_last_stops_it() {
    let home = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir().unwrap();
    let folder = home.path().join("my 'data' & more ".repeat(9));
    let (first, second) = tokio::try_join!(start(&folder), start(&folder)).unwrap();
    execute(first.url(), "CREATE TABLE kept AS SELECT 1").await.unwrap();
    assert_ne!(getpgid(server_pid(&folder)), getpgid(None), "Ctrl-C would reach the server");
    drop(first);
    assert_eq!(execute(second.url(), "TABLE kept").await.unwrap(), 1);
    drop(second);
    assert_eq!(server_pid(&folder), None);
    for closed in [home.path(), &folder.join("postgresql")] {
        assert_eq!(fs::metadata(closed).unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[tokio::test]
async fn it_recovers_from_an_interrupted_initdb_and_from_a_crash() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("a b+c");
    fs::create_dir_all(folder.join("postgresql/data.new/base")).unwrap();
    let crashed = start(&folder).await.unwrap();
    execute(crashed.url(), "CREATE TABLE kept AS SELECT 1").await.unwrap();
    kill(server_pid(&folder).unwrap(), Signal::SIGKILL).unwrap();
    while execute(crashed.url(), "SELECT").await.is_ok() {}
    let recovered = start(&folder).await.unwrap();
    assert_eq!(execute(recovered.url(), "TABLE kept").await.unwrap(), 1);
    drop((crashed, recovered));

    fs::write(folder.join("postgresql/data/postgresql.auto.conf"), "no_such_setting = 1").unwrap();
    assert!(format!("{:#}", start(&folder).await.unwrap_err()).contains("no_such_setting"));
    fs::write(folder.join("postgresql/data/PG_VERSION"), "99\n").unwrap();
    assert!(format!("{:#}", start(&folder).await.unwrap_err()).contains("PostgreSQL 99, which is not installed"));
}

#[tokio::test]
async fn it_is_durable_has_no_tcp_and_asks_other_roles_for_their_password() {
    let folder = tempfile::tempdir().unwrap();
    let database = start(folder.path()).await.unwrap();
    let settings = "SELECT FROM pg_settings
        WHERE (name, setting) IN (('listen_addresses', ''), ('fsync', 'on'), ('server_encoding', 'UTF8'))";
    assert_eq!(execute(database.url(), settings).await.unwrap(), 3);
    execute(database.url(), "CREATE ROLE tenant LOGIN PASSWORD 'right'").await.unwrap();
    let login = |password| database.url().replace("evalyard@", &format!("tenant:{password}@"));
    execute(&login("right"), "SELECT").await.unwrap();
    assert!(execute(&login("wrong"), "SELECT").await.unwrap_err().to_string().contains("password"));
}
