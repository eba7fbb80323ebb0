#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace convoy {

// The job's ranks. Without a launcher there is one, and MPI is never started. Use it from the main thread only.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  // A world of this rank alone, for work in which the others take no part.
  World isolate_rank() const { return World(cores_); }

  // False for a lone task of srun, which may be a command in an interactive shell.
  bool has_launcher() const;
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool leads() const { return rank_ == 0; }
  // Among the ranks of this host.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }
  // Of the cores that this rank may use, its share with the host's other ranks.
  int cores() const { return cores_; }
  static std::string mpi_version();

  // Refuses a launch that started separate copies instead of one job.
  void check_launch() const;

  // Collectives: every rank calls them, in the same order. All but sum() sleep while they wait.
  uint32_t any(uint32_t flags) const;
  std::string broadcast(const std::string& text) const;
  std::vector<std::string> gather(const std::string& text) const;
  void sum(std::span<float> values) const;
  // Rank 0 logs, once each, the warnings that only other ranks have had since the last call.
  void report_warnings() const;

  // Prints an error and ends every rank. If all ranks have the same one, it is printed once.
  [[noreturn]] void abort(const std::string& message, int status) const;

 private:
  explicit World(int core_count);

  bool launched_;
  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1, cores_ = 1;
};

}  // namespace convoy
