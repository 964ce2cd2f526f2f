// Runs Asio's coroutine chat server, and clients that talk to it over the
// loopback interface.

#define main example_main
#include "chat_server.cpp"
#undef main

constexpr int Clients = 4;
constexpr int Rounds = 15000;

// Says a line, and reads until the room has sent that line back.
static awaitable<void> talk(tcp::socket Socket, int Id) {
  std::string Heard;
  for (int Round = 0; Round < Rounds; ++Round) {
    std::string Line =
        std::to_string(Id) + " says " + std::to_string(Round) + "\n";
    co_await asio::async_write(Socket, asio::buffer(Line), use_awaitable);
    for (bool Echoed = false; !Echoed;) {
      size_t Size = co_await asio::async_read_until(
          Socket, asio::dynamic_buffer(Heard, 1024), "\n", use_awaitable);
      Echoed = Heard.compare(0, Size, Line) == 0;
      Heard.erase(0, Size);
    }
  }
}

int main() {
  asio::io_context Context(1);
  tcp::acceptor Acceptor(Context, {asio::ip::address_v4::loopback(), 0});
  // Accepted sockets inherit this, and would otherwise wait for
  // acknowledgements.
  Acceptor.set_option(tcp::no_delay(true));
  tcp::endpoint Address = Acceptor.local_endpoint();
  co_spawn(Context, listener(std::move(Acceptor)), detached);

  int Talking = Clients;
  for (int Id = 0; Id < Clients; ++Id) {
    tcp::socket Socket(Context);
    Socket.connect(Address);
    Socket.set_option(tcp::no_delay(true));
    co_spawn(Context, talk(std::move(Socket), Id),
             [&](std::exception_ptr Failure) {
               if (Failure)
                 std::rethrow_exception(Failure);
               if (--Talking == 0)
                 Context.stop();
             });
  }
  Context.run();
}
