#pragma once

#include "cluster/validate/trial.hpp"

namespace assay::cluster {

struct Check {
  std::string name;
  std::string phase;
  void (*look)(Trial&) = nullptr;  // changes nothing, so it runs beside the others
  void (*act)(Trial&) = nullptr;   // starts pods, so it runs alone, and only after `look` passes
  std::vector<std::string> parameters;       // the constraints that it enforces
  void (*review)(const Demands&) = nullptr;  // throws InputError if no cluster could pass it
};

const std::vector<Check>& all_checks();
// Throws InputError, with a suggestion.
const Check& check_named(const std::string& name);
// The phase's constraints that none of its checks reads.
std::vector<std::string> unenforced_constraints(const Demands& demands);

void operator_health(Trial& trial);
void expected_resources(Trial& trial);
void platform_health(Trial& trial);
void gpu_operator_version(Trial& trial);
void gpu_operator_health(Trial& trial);
void node_gate(Trial& trial);
void nvidia_smi(Trial& trial);
void dra_driver(Trial& trial);
void dra_claim(Trial& trial);
void secure_access(Trial& trial);
void accelerator_metrics(Trial& trial);
void service_metrics(Trial& trial);
void autoscaling_metrics(Trial& trial);
void pod_autoscaling(Trial& trial);
void node_groups(Trial& trial);
void node_autoscaling(Trial& trial);
void inference_gateway(Trial& trial);
void robust_controller(Trial& trial);
void gang_scheduler(Trial& trial);
void gang_scheduling(Trial& trial);
void nccl_all_reduce(Trial& trial);
void review_nccl(const Demands& demands, const std::string& check);
void inference_perf(Trial& trial);
void review_inference(const Demands& demands);

// A KAI queue without limits, under a parent. Returns its name.
std::string create_queue(Scratch& scratch);
// Returns the name of its claim template.
std::string create_compute_domain(Scratch& scratch);
void use_claim_template(Value& pod, const std::string& name);

}  // namespace assay::cluster
