//! What scripts/benches/serve holds ros-mock against.
//!
//! With no argument, it is a bare axum handler for JSON posts, on one thread as ros-mock is.
//! With the URL of a `ros-mock serve`, it measures how soon a waiter learns a verdict.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

const ROUNDS: usize = 200;

fn main() -> Result<()> {
    match std::env::args().nth(1) {
        Some(url) => measure_verdicts(url.trim_start_matches("http://")),
        None => {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve())
        }
    }
}

async fn serve() -> Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    let routes = Router::new()
        .route("/", post(async |Json(_): Json<Value>| Json(json!({"RequestId": "0"}))));
    Ok(axum::serve(listener, routes).await?)
}

/// From before the signal's connection opens until the waiter has read its whole answer.
fn measure_verdicts(address: &str) -> Result<()> {
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let made = answer(ask(address, &format!("POST /waits/verdict-{round}"))?)?;
        let handle = made["Handle"]["URL"]
            .as_str()
            .and_then(|url| url.split(address).nth(1))
            .context("no handle")?;
        let waiter = ask(address, &format!("GET /waits/verdict-{round}?wait=10s"))?;
        std::thread::sleep(Duration::from_millis(10));
        let started = Instant::now();
        let _signal = ask(address, &format!("POST {handle}"))?;
        ensure!(answer(waiter)?["Status"] == "CREATE_COMPLETE", "the waiter got no verdict");
        times.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    println!("{:.2} {:.2}", times[ROUNDS / 2], times[ROUNDS * 99 / 100]);
    Ok(())
}

fn ask(address: &str, line: &str) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(
        format!("{line} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n").as_bytes(),
    )?;
    Ok(stream)
}

fn answer(mut stream: TcpStream) -> Result<Value> {
    let mut text = String::new();
    stream.read_to_string(&mut text)?;
    Ok(serde_json::from_str(text.split_once("\r\n\r\n").context("no body")?.1)?)
}
