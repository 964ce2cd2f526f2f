//! Runs mini-redis's server, and its client against it over the loopback interface.

use bytes::Bytes;
use mini_redis::{client, server};
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::TcpListener;

const ROUNDS: usize = 8000;

async fn store(address: SocketAddr, id: usize) -> mini_redis::Result<()> {
    let mut client = client::connect(address).await?;
    for round in 0..ROUNDS {
        let key = format!("key:{}:{}", id, round % 500);
        let value = Bytes::from(vec![b'x'; 1 + round % 200]);
        if round % 8 == 0 {
            client.set_expires(&key, value, Duration::from_millis(50)).await?;
        } else {
            client.set(&key, value).await?;
        }
        client.get(&key).await?;
        if round % 4 == 0 {
            client.publish("news", key.into()).await?;
        }
    }
    Ok(())
}

async fn listen(mut subscriber: client::Subscriber) -> mini_redis::Result<()> {
    while subscriber.next_message().await?.is_some() {}
    Ok(())
}

#[tokio::main(worker_threads = 2)]
async fn main() -> mini_redis::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(server::run(listener, std::future::pending::<()>()));
    let subscriber = client::connect(address).await?.subscribe(vec!["news".into()]).await?;
    tokio::spawn(listen(subscriber));
    let clients: Vec<_> = (0..8).map(|id| tokio::spawn(store(address, id))).collect();
    for client in clients {
        client.await??;
    }
    Ok(())
}
