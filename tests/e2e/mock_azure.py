"""Azure's sign-in and Resource Manager, on loopback, as far as their documents say how they behave.

It is strict where Azure is: references must lead somewhere, what is in use cannot be deleted, work is asynchronous,
lists come in pages, and a failed machine stays until it is deleted.
"""

import base64
import copy
import json
import re
import socket
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

SUBSCRIPTION = "11111111-2222-3333-4444-555555555555"
SECRET = "s3cr3t~&=+ value"
CREDENTIALS = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client", "AZURE_CLIENT_SECRET": SECRET}
PUBLIC_ADDRESS = "203.0.113.7"
MACHINE_CONTRIBUTOR = "9980e02c-c2be-4d73-94e8-173b1dc7cf3c"
OWNER = {"actions": ["*"], "notActions": []}
CONTRIBUTOR = {"actions": ["*"], "notActions": ["Microsoft.Authorization/*/Delete", "Microsoft.Authorization/*/Write"]}
PAGE = 2
# Family, vCPUs, GiB, GPUs and InfiniBand.
SIZES = {
    "Standard_D4as_v5": ("standardDASv5Family", 4, 16, 0, False),
    "Standard_NC4as_T4_v3": ("Standard NCASv3_T4 Family", 4, 28, 1, False),
    "Standard_ND96isr_MI300X_v5": ("standardNDISRMI300XV5Family", 96, 1850, 8, True),
    "Standard_ND96isr_H100_v5": ("standardNDSH100v5Family", 96, 1900, 8, True),
}
PAID_PLAN = {"publisher": "acme", "product": "hpc", "name": "paid"}
IMAGES = {
    "canonical:ubuntu-24_04-lts:server": None,
    "microsoft-dsvm:ubuntu-hpc:2404": None,
    "microsoft-dsvm:ubuntu-hpc:2404-rocm": None,
    "acme:hpc:paid": PAID_PLAN,
    "acme:hpc:old": None,
}
# For `ssh`, where machines are only records: each has booted and takes what it is sent.
SSH = """#!/bin/bash
echo "$*" >>"$HOME/ssh.log"
case ${!#} in
  "cat "*outcome) echo "slurm-wlm 23.11.4" ;;
  *"stoker-node"*) cat >/dev/null ;;
  *sinfo*) printf 'lab-gpu-%s|idle+cloud+powered_down|Unknown|none\\n' 1 2 ;;
  wait) echo $$ >"$HOME/ssh.pid"; exec sleep 600 ;;
esac
"""


class Refusal(Exception):
    def __init__(self, status, code, message="", **headers):
        self.status, self.headers = status, headers
        self.body = {"error": {"code": code, "message": message or code}}


def ids_in(value):
    if isinstance(value, dict):
        yield from ([value["id"].lower()] if isinstance(value.get("id"), str) else [])
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from ids_in(item)


class NoMachines:
    def start(self, machine, interface):
        pass

    def stop(self, name):
        pass


class Azure:
    def __init__(self, machines=None):
        self.machines = machines or NoMachines()
        self.lock = threading.RLock()
        self.resources = {}  # by id in lower case
        self.requests = []  # (method, path, who)
        self.bodies = []  # (type, api-version, body) of each PUT
        self.tokens = {}  # whose each is
        self.operations = {}
        self.servers = []
        self.port = 0
        self.quota = {"cores": 500, "lowPriorityCores": 500} | {size[0]: 400 for size in SIZES.values()}
        self.permissions = [OWNER]
        self.closed_sizes = set()
        self.has_accepted_terms = False
        self.stopped = set()
        self.reserved = set()
        # Faults to be planted.
        self.lacks_capacity = lambda name: False
        self.throttles = lambda count: False
        self.before = lambda method, path: None
        self.may_finish = threading.Event()
        self.may_finish.set()

    def listen(self, listener=None, machine=None):
        """On a socket from any network namespace. One inside a machine also has that machine's metadata."""
        listener = listener or socket.socket()
        listener.bind(("127.0.0.1", self.port))
        listener.listen(128)
        self.port = listener.getsockname()[1]
        server = ThreadingHTTPServer(None, Handler, bind_and_activate=False)
        server.socket.close()
        server.socket, server.azure, server.machine = listener, self, machine
        server.handle_error = lambda *_: None  # a client that was killed
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.servers.append(server)
        return server

    def close(self):
        self.may_finish.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def settings(self):
        urls = "".join(f"Azure{service}Url={self.url}\n" for service in ("Management", "Login", "Metadata"))
        return f"AzureSubscription={SUBSCRIPTION}\nAzureRegion=westus3\n{urls}"

    def names(self, kind=""):
        with self.lock:
            return sorted(one["name"] for one in self.resources.values() if one["type"].lower().endswith(kind.lower()))

    def named(self, name, kind="virtualMachines"):
        with self.lock:
            return next(one for one in self.resources.values() if one["name"] == name and one["type"].endswith(kind))

    def plant(self, group, kind, name, **more):
        path = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{group}" + (f"/providers/{kind}/{name}" if kind else "")
        resource = {"id": path, "name": name, "type": kind or "resourceGroups", "properties": {}} | more
        resource["properties"].setdefault("provisioningState", "Succeeded")
        self.resources[path.lower()] = resource

    def evict(self, name):
        """The interface is left, as one that was made apart from its machine can be."""
        with self.lock:
            self.machines.stop(name)
            for kind, resource in (("virtualMachines", name), ("disks", f"{name}-disk")):
                del self.resources[self.named(resource, kind)["id"].lower()]

    def new_token(self, who):
        self.tokens[token := f"token-{uuid.uuid4()}"] = who
        return token

    def answer(self, method, url, headers, body, machine):
        path, query = urlsplit(url).path, {key: value[0] for key, value in parse_qs(urlsplit(url).query).items()}
        self.before(method, path)
        with self.lock:
            who = self.tokens.get(headers.get("Authorization", "").removeprefix("Bearer "))
            self.requests.append((method, path, who))
            if path == "/tenant/oauth2/v2.0/token":
                return self.sign_in(parse_qs(body.decode()))
            if path == "/metadata/identity/oauth2/token":
                identity = machine and self.named(machine).get("identity")
                if not identity or headers.get("Metadata") != "true":
                    return 400, {"error": "invalid_request", "error_description": "Identity not found"}, {}
                return 200, {"access_token": self.new_token(identity["principalId"]), "expires_in": "86400"}, {}
            if not who:
                raise Refusal(401, "ExpiredAuthenticationToken")
            if self.throttles(len(self.requests)):
                raise Refusal(429, "TooManyRequests", **{"Retry-After": "0"})
            if "api-version" not in query:
                raise Refusal(400, "MissingApiVersionParameter")
            if not path.startswith(f"/subscriptions/{SUBSCRIPTION}/"):
                raise Refusal(404, "SubscriptionNotFound")
            if "/operations/" in path:
                return self.progress(path)
            if who != "owner":
                self.authorise(who, path)
            if "/resourceGroups/" not in path or path.endswith("/permissions"):
                return self.catalogue(method, url, query, body)
            if method == "PUT":
                return self.put(path, query["api-version"], json.loads(body))
            return self.delete(path) if method == "DELETE" else self.get(url, query)

    def sign_in(self, form):
        wanted = {"grant_type": "client_credentials", "client_id": "client", "client_secret": SECRET}
        if form != {key: [value] for key, value in (wanted | {"scope": f"{self.url}/.default"}).items()}:
            return 401, {"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret."}, {}
        return 200, {"access_token": self.new_token("owner"), "expires_in": 3599}, {}

    def authorise(self, who, path):
        for role in self.resources.values():
            scope, facts = role["id"].split("/providers/")[0], role["properties"]
            if facts.get("principalId") == who and facts["roleDefinitionId"].endswith(MACHINE_CONTRIBUTOR):
                # A role takes a while to be known.
                role["asked"] = role.get("asked", 0) + 1
                if role["asked"] > 1 and path.startswith(scope):
                    return
        raise Refusal(403, "AuthorizationFailed")

    def page(self, items, url, query):
        start = int(query.get("skip", 0))
        more = {"nextLink": f"{self.url}{url.split('&skip=')[0]}&skip={start + PAGE}"}
        return 200, {"value": items[start : start + PAGE]} | (more if start + PAGE < len(items) else {}), {}

    def used(self, quota):
        machines = [one["properties"] for one in self.resources.values() if one["type"].endswith("virtualMachines")]
        return sum(SIZES[one["hardwareProfile"]["vmSize"]][1] for one in machines if quota in self.quotas_of(one))

    def quotas_of(self, machine):
        family = SIZES[machine["hardwareProfile"]["vmSize"]][0]
        return ["lowPriorityCores"] if machine.get("priority") == "Spot" else [family, "cores"]

    def sku(self, name):
        family, cpus, memory, gpus, has_rdma = SIZES[name]
        facts = {"vCPUs": cpus, "vCPUsPerCore": 2, "MemoryGB": memory, "RdmaEnabled": has_rdma}
        facts |= {"AcceleratedNetworkingEnabled": has_rdma} | ({"GPUs": gpus} if gpus else {})
        kind = "Location" if name in self.closed_sizes else "Zone"
        return {
            "resourceType": "virtualMachines",
            "name": name,
            "family": family,
            "capabilities": [{"name": key, "value": str(value)} for key, value in facts.items()],
            "restrictions": [{"type": kind, "reasonCode": "NotAvailableForSubscription"}],
        }

    def catalogue(self, method, url, query, body):
        path = urlsplit(url).path
        if path.endswith("/skus"):
            skus = [{"resourceType": "disks", "name": "Premium_LRS"}, *map(self.sku, SIZES)]
            return self.page(skus if query["$filter"] == "location eq 'westus3'" else [], url, query)
        if path.endswith("/usages"):
            names = {quota: {"value": quota, "localizedValue": f"{quota} vCPUs"} for quota in self.quota}
            usages = [{"name": names[key], "limit": n, "currentValue": self.used(key)} for key, n in self.quota.items()]
            return self.page(usages, url, query)
        if path.endswith("/permissions"):
            return self.page(self.permissions, url, query)
        if path.endswith("/publishers/acme/offers/hpc/plans/paid/agreements/current"):
            if method == "PUT":
                terms = json.loads(body)["properties"]
                self.has_accepted_terms = terms["accepted"] is True and terms["signature"] == "signed"
            terms = {
                "accepted": self.has_accepted_terms,
                "signature": "signed",
                "licenseTextLink": "https://terms.test",
            }
            return 200, {"properties": terms}, {}
        image = re.search(r"publishers/(.+)/artifacttypes/vmimage/offers/(.+)/skus/(.+)/versions(/1\.0\.0)?$", path)
        if not image or (urn := ":".join(image.groups()[:3]).lower()) not in IMAGES:
            raise Refusal(404, "NotFound")
        return 200, {"properties": {"plan": IMAGES[urn]}} if image[4] else [{"name": "1.0.0"}], {}

    def get(self, url, query):
        key = urlsplit(url).path.lower()
        group = "/".join(key.split("/")[:5])
        if group not in self.resources:
            raise Refusal(404, "ResourceGroupNotFound")
        if key in self.resources:
            return 200, self.resources[key], {}
        if machine := self.resources.get(key.removesuffix("/instanceview")):
            state = "deallocated" if machine["name"] in self.stopped else "running"
            return 200, {"statuses": [{"code": "ProvisioningState/succeeded"}, {"code": f"PowerState/{state}"}]}, {}
        if key == f"{group}/resources" or key.count("/") == 7:
            prefix = f"{key.removesuffix('/resources')}/"
            found = [one for at, one in self.resources.items() if at.startswith(prefix) and "roleassign" not in at]
            return self.page(found, url, query)
        raise Refusal(404, "ResourceNotFound")

    def later(self, work):
        """Starts it, and returns the URL at which to ask after it."""
        name = f"/subscriptions/{SUBSCRIPTION}/operations/{uuid.uuid4()}"
        self.operations[name] = {"status": "InProgress"}

        def run():
            self.may_finish.wait()
            with self.lock:
                try:
                    work()
                    self.operations[name] = {"status": "Succeeded"}
                except Refusal as refusal:
                    self.operations[name] = {"status": "Failed"} | refusal.body
                except Exception as fault:
                    self.operations[name] = {"status": "Failed", "error": {"code": "MockFault", "message": repr(fault)}}

        threading.Thread(target=run, daemon=True).start()
        return f"{self.url}{name}?api-version=1"

    def progress(self, path):
        state = self.operations[path.removesuffix("/result")]
        if path.endswith("/result"):
            return {"InProgress": 202, "Succeeded": 200, "Failed": 409}[state["status"]], state, {"Retry-After": "0"}
        return 200, state, {"Retry-After": "0"}

    def put(self, path, version, body):
        key, parts = path.lower(), path.split("/")
        kind = "/".join(parts[-3:-1]) if "providers" in parts else "resourceGroups"
        self.bodies.append((kind, version, copy.deepcopy(body)))
        if kind != "resourceGroups" and "/".join(parts[:5]).lower() not in self.resources:
            raise Refusal(404, "ResourceGroupNotFound")
        for reference in ids_in(body):
            if reference.split("/subnets/")[0] not in self.resources:
                raise Refusal(400, "InvalidResourceReference", reference)
        resource = {"id": path, "name": parts[-1], "type": kind, "properties": {}} | body
        facts = resource["properties"]
        if kind.endswith("virtualMachines"):
            self.admit(key, resource)
        if kind.endswith("publicIPAddresses"):
            facts["ipAddress"] = PUBLIC_ADDRESS if "login" in path else "203.0.113.99"
        self.resources[key] = resource
        if kind == "resourceGroups" or kind.endswith(("roleAssignments", "availabilitySets")):
            facts["provisioningState"] = "Succeeded"
            return 201, resource, {}

        def finish():
            facts["provisioningState"] = "Failed"
            if kind.endswith("virtualMachines") and self.resources.get(key) is resource:
                self.boot(resource)
            facts["provisioningState"] = "Succeeded"

        facts["provisioningState"] = "Creating"
        return 201, resource, {"Azure-AsyncOperation": self.later(finish), "Retry-After": "0"}

    def admit(self, key, machine):
        facts = machine["properties"]
        if key in self.resources:
            raise Refusal(409, "PropertyChangeNotAllowed", "Changing property 'customData' is not allowed.")
        if len(base64.b64decode(facts["osProfile"]["customData"], validate=True)) > 65535:
            raise Refusal(400, "InvalidParameter", "customData")
        image = facts["storageProfile"]["imageReference"]
        if image.get("sku") == "paid" and not (self.has_accepted_terms and machine.get("plan") == PAID_PLAN):
            raise Refusal(400, "MarketplacePurchaseEligibilityFailed")
        for quota in self.quotas_of(facts):
            if self.used(quota) + SIZES[facts["hardwareProfile"]["vmSize"]][1] > self.quota[quota]:
                raise Refusal(409, "OperationNotAllowed", f"It results in exceeding approved {quota} Cores quota.")
        facts["timeCreated"] = time.strftime("%Y-%m-%dT%H:%M:%S.1234567+00:00", time.gmtime())
        if "identity" in machine:
            machine["identity"]["principalId"] = str(uuid.uuid4())

    def boot(self, machine):
        facts = machine["properties"]
        interface = self.resources[facts["networkProfile"]["networkInterfaces"][0]["id"].lower()]
        disk = facts["storageProfile"]["osDisk"]["name"]
        self.plant(machine["id"].split("/")[4], "Microsoft.Compute/disks", disk, tags=machine["tags"])
        if self.lacks_capacity(machine["name"]):
            self.reserved.add(interface["id"].lower())
            raise Refusal(200, "AllocationFailed", "Allocation failed. We do not have sufficient capacity.")
        self.machines.start(machine, interface)

    def delete(self, path):
        key = path.lower()
        if not (resource := self.resources.get(key)):
            return 204, None, {}
        if any(
            key == used.split("/subnets/")[0] for one in self.resources.values() for used in ids_in(one["properties"])
        ):
            raise Refusal(400, "InUseCannotBeDeleted", path)
        if key in self.reserved:
            self.reserved.remove(key)
            raise Refusal(400, "NicReservedForAnotherVm", **{"Retry-After": "0"})

        def finish():
            facts = resource["properties"]
            going = [at for at in self.resources if at == key or at.startswith(f"{key}/")]
            if resource["type"].endswith("virtualMachines"):
                self.machines.stop(resource["name"])
                self.stopped.discard(resource["name"])
                disk = facts.get("storageProfile", {}).get("osDisk", {})
                if disk.get("deleteOption") == "Delete":
                    going.append(f"{key.split('/virtualmachines/')[0]}/disks/{disk['name']}")
                for interface in facts.get("networkProfile", {}).get("networkInterfaces", []):
                    at = interface["id"].lower()
                    going += (
                        [at] if interface["properties"]["deleteOption"] == "Delete" and at not in self.reserved else []
                    )
            for at in going:
                self.resources.pop(at, None)

        resource["properties"]["provisioningState"] = "Deleting"
        return 202, None, {"Location": self.later(finish).replace("?", "/result?"), "Retry-After": "0"}


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        azure = self.server.azure
        try:
            status, reply, headers = azure.answer(self.command, self.path, self.headers, body, self.server.machine)
        except Refusal as refusal:
            status, reply, headers = refusal.status, refusal.body, refusal.headers
        with azure.lock:
            text = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(text))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass
