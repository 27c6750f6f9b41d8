// What outlasts a change of view. Anything else lives in the address or on the server.
const fresh = () => ({
  ratings: new Map(), // the visitor's, by item id
  offered: new Map(), // the items in their list of ratings, rated or not
  basket: new Map(),
  uploadCard: null, // so that an import goes on, and shows its result, when you come back
});

export const session = fresh();
export const endSession = () => Object.assign(session, fresh());
