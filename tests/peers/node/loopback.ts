// Preloaded into server-everything, which would otherwise listen on every interface.
// It takes a free loopback port instead, and prints it.

import { type AddressInfo, type ListenOptions, Server } from "node:net";

const listen: (options: ListenOptions, ready: () => void) => Server = Server.prototype.listen;

Server.prototype.listen = function (this: Server): Server {
  return listen.call(this, { host: "127.0.0.1", port: 0 }, () => {
    console.log(`loopback port ${(this.address() as AddressInfo).port}`);
  });
};

// So that it ends with the test, even if the test is killed.
process.stdin.on("end", () => process.exit()).resume();
