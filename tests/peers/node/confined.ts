// Preloaded into the conformance suite, whose mock servers would otherwise listen on every
// interface. They read their port at once, so `listen` itself cannot be given a host to look up.

import { Server } from "node:net";

type Bind = (address: string, port: number, family: number, ...rest: unknown[]) => void;

const prototype = Server.prototype as Server & { _listen2: Bind };
const bind = prototype._listen2;
if (!bind) throw new Error("this Node binds its servers in another way");

prototype._listen2 = function (this: Server, _address, port, _family, ...rest) {
  bind.call(this, "127.0.0.1", port, 4, ...rest);
};
