"""Every route of the app, by who may use it. A new route has to be entered here."""

import re
from dataclasses import dataclass
from itertools import product

PUBLIC = """
    static openapi dashboard.health bookmarklets.manifest cards.jpeg entry.image
    service.{root_file,switch_theme,api_docs,api_docs_file}
    reports.shared domains.allow_certificate workspaces.invitation
    sign_on.{begin,callback}
    sign_in.{form,setup,register,invitation,reset} api_accounts.{register,add_key}
    shlink.health
"""
ADMINS_ONLY = """
    admin.{people,person,invite,withdraw_invitation,plan_table,storage,offer_reset,delete}
    admin.{set_rights,set_disabled,short_urls,ban,ban_all,hand_over,backup,download_backup}
    domains.{index,add,change,delete}
    api_domains.{add_domain,list_domains,change_domain,delete_domain}
    geoip.{show,fetch,turn_off}
    dashboard.{whole_instance,vitals} api_metrics.read_metrics
    api_admin.{read_status,list_users,list_storage,read_user,change_user,delete_user,invite,hand_over,ban}
"""
# These show or change only what is the caller's. With an id in the path, a stranger gets 404.
OWN_DATA = """
    live sign_in.sign_out
    sign_on.{link,unlink}
    account.{overview,update_profile,change_password,add_key,revoke_key,delete,sign_out_everywhere}
    connect.{show,add_key} api_accounts.{me,list_keys,revoke_key}
    home.{index,submit,history_fragment,batch_fragment,suggestions}
    entry.{overview,fragment,refresh} api_entries.{submit,read,refresh}
    api_previews.{of_url,of_html} share_check.{tab,report_fragment} api_share_check.read
    link_table.{fragment,download,check,ignore} api_links.{index,download,change,check,stop}
    history.{act,act_on_one,undo,shown,edit,show_timeline,timeline_fragment}
    api_history.{index,change,delete,restore,snapshots} api_bulk.act
    transfer.{form,import_file,export} api_transfer.{bring_in,read,export}
    bookmarklets.{offer,ask,send,sent}
    short_urls.{index,index_fragment,create,shorten,extend,detail,summary,change,switch,delete,qr}
    api_short_urls.{create,index,extend,read,change,delete,qr}
    routing.{save_rules,save_phones,save_password,save_qr} api_short_urls.try_visitor
    cards.{editor,save,reset,screenshot} api_cards.upload_image
    stats.{page,export,summary} api_statistics.{of_one,of_all,clicks_on_one,clicks_on_all,post}
    stats.reset_one api_statistics.reset_one
    reports.{index,create,revoke} api_reports.{create,index,revoke}
    dashboard.own api_dashboard.read_dashboard
    monitors.{index,index_fragment,tab,new,edit,save,pick,offers}
    monitors.{detail,fragment,values,run,switch,send_test,delete}
    api_monitors.{create,index,pick,offers,read,change,delete,run,runs,send_test,values}
    alerts.{index,index_fragment,bell,mark,read_all,retry,settings,change_settings,renew_secret}
    alerts.{attention,attention_fragment,check_target,use_wayback,watch_fragment}
    api_alerts.{index,read,mark,retry,read_settings,change_settings,send_test,attention}
    alerts.{detail,end_fallback} api_alerts.{check_target,end_fallback}
    workspaces.{index,create,detail,rename,delete,add_member,set_role,remove_member,invite,join}
    workspaces.{withdraw_invitation,move_selected,move_entry,move_site,changes_fragment}
    api_workspaces.{create,index,read,rename,delete,list_members,add_member,set_role}
    api_workspaces.{remove_member,invite,move,move_site,list_changes}
    sites.{index,create,report,problem,act,download,pages,page,make_entry,cards,picture}
    sites.{audits,start,stop,settings,save,delete}
    api_sites.{create,index,read,change,delete,start,audits,stop}
    api_sites.{problems,problem,ignore,check_again,pages}
"""
# Own data too, with the key where another product's clients send it: tests/adapters/test_access.py.
ADAPTERS = """
    yourls.call shlink.{create,shorten,index,read,change,delete,visits,visit_totals}
    shlink.{tags,tag_totals,list_domains,mercure_info}
"""

CODE = "theirs"
ARGUMENTS = dict.fromkeys(
    ("entry_id", "short_url_id", "monitor_id", "alert_id", "key_id", "user_id", "invitation_id"), 1
) | {
    "code": CODE,
    "host": "brand.test",
    "import_id": 1,
    "site_id": 1,
    "problem_id": 1,
    "number": 1,
    "report_id": 1,
    "workspace_id": 3,  # After the owner and the stranger.
    "token": "x",
    "name": "x",
    "stem": "x",
    "filename": "logo.svg",
}


@dataclass(frozen=True)
class Call:
    endpoint: str
    method: str
    path: str
    names_a_thing: bool

    @property
    def is_api(self):
        return self.path.startswith("/api/")


def endpoints(table):
    found = set()
    for word in table.split():
        stem, _, endings = word.removesuffix("}").partition("{")
        found |= {stem + ending for ending in endings.split(",")}
    return found


def calls(app, table=None):
    """Each method of each rule, with each choice in its path, on the first thing of a kind."""
    for rule in app.url_map.iter_rules():
        endpoint = rule.endpoint.replace(" ", "_")
        if table is not None and endpoint not in endpoints(table):
            continue
        choices = {
            name: re.findall(r"[\w.-]+", options)
            for options, name in re.findall(r"<any\((.*?)\):(\w+)>", rule.rule)
        }
        things = {name: ARGUMENTS[name] for name in rule.arguments - set(choices)}
        for method, *chosen in product(
            sorted(rule.methods - {"HEAD", "OPTIONS"}), *choices.values()
        ):
            path = rule.build(things | dict(zip(choices, chosen, strict=True)))[1]
            yield Call(endpoint, method, path, bool(things))
