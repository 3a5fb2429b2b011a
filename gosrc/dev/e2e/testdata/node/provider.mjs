// An identity provider on loopback, where anyone signs in under any name and is in the group "support".
// Usage: provider.mjs RESOURCE. It prints its issuer, and then a line for each registration and grant.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider, { errors } from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  scopes: ["openid", "offline_access", "mcp"],
  pkce: { required: () => true },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: () => ({ groups: ["everyone", "support"] }),
  issueRefreshToken: () => true,
  ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo(_, resource) {
        if (resource !== process.argv[2]) throw new errors.InvalidTarget();
        return { scope: "mcp", accessTokenFormat: "jwt" };
      },
    },
  },
  formats: {
    customizers: {
      // A person's first token ends in four seconds, with the endpoint's minute of leeway.
      jwt(ctx, _, token) {
        if (ctx.oidc.params.grant_type === "authorization_code") token.payload.exp = token.payload.iat - 60 + 4;
      },
    },
  },
});
provider.on("registration_create.success", () => console.log("registered"));
provider.on("grant.success", (ctx) => console.log(ctx.oidc.params.grant_type));
server.on("request", provider.callback());
console.log(issuer);
